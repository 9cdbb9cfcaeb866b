"""What a link's command line tells the linker."""

import os

from wt_build.core.call import Argument, Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    # From a path as the call spells it, to where that file can be read.
    Locate = Callable[[str], str]


def with_files(call: Call, locate: "Locate") -> "Iterator[tuple[Argument, str]]":
    """Each argument and the file that it names, if any. `-l` looks in the call's `-L` folders."""
    static = "-static" in call.names
    folders = [option.value for option in call.options if option.name == "-L"]
    for argument in call.arguments:
        name, path = argument.value, ""
        if argument.name in ("-Wl,-Bstatic", "-Wl,-Bdynamic"):
            static = argument.name.endswith("static")
        elif argument.name == "-l":
            files = [name[1:]] if name[:1] == ":" else [f"lib{name}.so", f"lib{name}.a"][static:]
            found = (locate(f"{folder}/{file}") for folder in folders for file in files)
            path = next(filter(os.path.isfile, found), "")
        elif not argument.name:
            path = locate(name)
        yield argument, path


def linker_words(call: Call) -> list[str]:
    """The linker's own options, one dash each, with their values as words of their own."""
    words = []
    for argument in call.arguments:
        if argument.name.startswith("-Wl,"):
            words += argument.name.split(",")[1:]
        elif argument.name == "-Xlinker":
            words.append(argument.value)
        elif argument.name.startswith(("-T", "-z", "-shared", "-rdynamic")):
            words += argument.words
    apart = (part for word in words for part in word.split("="))
    return [word[1:] if word.startswith("--") else word for word in apart]


def values_of(words: list[str], *options: str) -> list[str]:
    return [words[at + 1] for at, word in enumerate(words[:-1]) if word in options]


def redirected_symbols(words: list[str]) -> set[str]:
    return set(values_of(words, "-wrap", "-defsym"))


def exports_on_purpose(words: list[str]) -> bool:
    """Other programs export only what their libraries happen to use."""
    asked = ("-shared", "-rdynamic", "-export-dynamic", "-dynamic-list")
    return any(word == "-E" or word.startswith(asked) for word in words)


def script_text(words: list[str], locate: "Locate") -> str:
    attached = [word[2:] for word in words if word.startswith("-T")]
    text = ""
    for path in map(locate, [*values_of(words, "-T", "-script"), *attached]):
        if os.path.isfile(path):
            with open(path, errors="replace") as file:
                text += file.read()
    return text
