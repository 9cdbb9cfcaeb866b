"""Response files (`@args.rsp`), read and written by GCC's rules."""

import os

# GCC's own cap, which is what ends a file that includes itself.
MAX_EXPANSIONS = 2000
_BLANKS = " \t\n\r\v\f"


def split_words(text: str) -> list[str]:
    """Quotes group, and a backslash escapes the next character even inside quotes."""
    words: list[str] = []
    word: list[str] | None = None
    quote = ""
    escaped = False
    for char in text:
        if char in _BLANKS and not (quote or escaped):
            if word is not None:
                words.append("".join(word))
            word = None
            continue
        if word is None:
            word = []
        if escaped:
            word.append(char)
            escaped = False
        elif char == "\\":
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


def write_words(path: str, words: list[str]) -> str:
    """Write a response file and return the argument that names it."""
    quoted = ('"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"\n' for word in words)
    with open(path, "wb") as file:
        file.write(os.fsencode("".join(quoted)))
    return "@" + path


def expand(args: list[str], cwd: str) -> list[str] | None:
    """The arguments as GCC will see them, or None where GCC has an error to report."""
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
            pending += split_words(os.fsdecode(file.read()))[::-1]
    return expanded
