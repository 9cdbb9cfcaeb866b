"""Whether a unit is still what was tuned."""

from wt_build.core.units import file_checksum, file_stem, source_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def edited_inputs(
    unit: str,
    facts: dict[str, str],
    headers: dict[str, str],
    checksum_of: "Callable[[str], str | None]",
) -> list[str]:
    """`checksum_of` takes a file's name in the lock, and gives None where it cannot tell."""
    inputs = {source_of(unit): facts["source"], **headers}
    return [name for name, tuned in inputs.items() if checksum_of(name) not in (tuned, None)]


def evidence_file(folder: str, unit: str) -> str:
    return f"{folder}/{file_stem(unit)}.gcda"


def is_whole(evidence: str, facts: dict[str, str]) -> bool:
    return file_checksum(evidence) == facts["pgo"]
