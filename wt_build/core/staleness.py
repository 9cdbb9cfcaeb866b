"""Whether a unit is still what was tuned, as far as its files can tell."""

import os

from wt_build.core.units import checksum, file_checksum, file_stem, portable_contents, source_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

TEXT, BINARY = ".counts", ".gcda"
_LITERAL = rb""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'"""
_BLANK = rb"\s|/\*.*?(?:\*/|\Z)|//[^\n]*|^#[ \t]*(?:line\b|[0-9])[^\n]*"


def code_checksum(paths: list[str]) -> str:
    """Of what the files say, without their comments, indentation and blank lines."""
    import re

    def plain(found: "re.Match[bytes]") -> bytes:
        return found[1] or (b"\n" if b"\n" in found[0] else b" ")

    pattern = re.compile(b"(%s)|(?:%s)++" % (_LITERAL, _BLANK), re.DOTALL | re.MULTILINE)
    texts = (pattern.sub(plain, portable_contents(path) or b"").strip() for path in paths)
    return checksum(b"\0".join(texts))


def inputs_of(unit: str, facts: dict[str, str], headers: dict[str, str]) -> dict[str, str]:
    return {source_of(unit): facts["source"], **dict(sorted(headers.items()))}


def edited_inputs(
    inputs: dict[str, str],
    facts: dict[str, str],
    path_of: "Callable[[str], str]",
    checksum_of: "Callable[[str], str]" = file_checksum,
) -> list[str]:
    """`path_of` takes a file's name in the lock, and is empty where it cannot tell."""
    paths = {name: path_of(name) for name in inputs}
    edited = [name for name, path in paths.items() if path and checksum_of(path) != inputs[name]]
    is_same = edited and "tokens" in facts and facts["tokens"] == code_checksum([*paths.values()])
    return [] if is_same else edited


def evidence_file(folder: str, unit: str, facts: dict[str, str]) -> str:
    return f"{folder}/{file_stem(unit)}{TEXT if 'text' in facts else BINARY}"


def stored_evidence(folder: str, unit: str, facts: dict[str, str]) -> str:
    """While new evidence takes its place, the old has its checksum at the end of its name."""
    path = evidence_file(folder, unit, facts)
    return replaced if os.path.exists(replaced := f"{path}.{facts['pgo']}") else path


def evidence_checksum(path: str) -> str:
    if path.endswith(BINARY):
        return file_checksum(path)
    words = (portable_contents(path) or b"").removeprefix(b"\xef\xbb\xbf").split()
    return checksum(b" ".join(words))


def is_whole(evidence: str, facts: dict[str, str]) -> bool:
    return evidence_checksum(evidence) == facts["pgo"]
