"""Response files (`@args.rsp`), read and written by GCC's rules."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# GCC's own cap, which is what ends a file that includes itself.
MAX_EXPANSIONS = 2000
_BLANKS = " \t\n\r\v\f"


def reads_like_a_shell(identity: str) -> bool:
    family, version, _ = identity.split()
    return family == "gcc" and int(version.partition(".")[0]) >= 15


def split_words(text: str, like_a_shell: bool = False) -> list[str]:
    """Quotes group. Before GCC 15, a backslash escapes any character even inside quotes."""
    words: list[str] = []
    word: list[str] | None = None
    quote = ""
    escaped = False
    for at, char in enumerate(text):
        if char in _BLANKS and not (quote or escaped):
            if word is not None:
                words.append("".join(word))
            word = None
            continue
        if word is None:
            word = []
        if escaped:
            word += [] if like_a_shell and char == "\n" else [char]
            escaped = False
        elif char == "\\" and not (like_a_shell and _is_literal(quote, text[at + 1 : at + 2])):
            escaped = True
        elif char == quote:
            quote = ""
        elif char in "'\"" and not quote:
            quote = char
        else:
            word.append(char)
    if word is not None:
        words.append("".join(word))
    return words


def _is_literal(quote: str, following: str) -> bool:
    return quote == "'" or (quote == '"' and following not in '$`"\\\n')


def write_words(path: str, words: list[str]) -> str:
    """Write a response file and return the argument that names it."""
    quoted = ('"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"\n' for word in words)
    with open(path, "wb") as file:
        file.write(os.fsencode("".join(quoted)))
    return "@" + path


def expand(args: list[str], cwd: str, identify: "Callable[[], str] | None") -> list[str] | None:
    """The arguments as GCC will see them, or None where GCC has an error to report.

    `identify` names the compiler, which takes time and matters only to a backslash.
    """
    expanded = []
    pending = args[::-1]
    expansions = 0
    while pending:
        arg = pending.pop()
        if not arg.startswith("@"):
            expanded.append(arg)
            continue
        expansions += 1
        path = os.path.join(cwd, arg[1:])
        # Reading a pipe would take its contents away from GCC.
        if expansions >= MAX_EXPANSIONS or not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            text = os.fsdecode(file.read())
        like_a_shell = bool(identify and "\\" in text and reads_like_a_shell(identify()))
        pending += split_words(text, like_a_shell)[::-1]
    return expanded
