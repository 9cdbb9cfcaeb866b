"""Finds a policy's checkpoint and reads its header, without the cost of importing torch."""

from pathlib import Path

import msgspec
from safetensors import SafetensorError, safe_open

from wt_build.core.errors import UserError

SHIPPED, NONE = "shipped", "none"
FORMAT_VERSION = 1
HEADER_KEY = "warmtuner-policy"
MAX_CHECKPOINT_BYTES = 64 << 20


class Header(msgspec.Struct):
    """`sources` are checksums of what it was trained on, so that evaluation can avoid them."""

    encoder: str = ""
    facts: list[str] = []
    projects: list[str] = []
    sources: list[str] = []
    records: int = 0
    version: int = FORMAT_VERSION


def read_header(path: Path) -> Header:
    advice = f"Give --policy a file from `warmtuner policy train`, or {SHIPPED}, or {NONE}."
    if not path.is_file():
        raise UserError(f"there is no policy file {path}. {advice}")
    if path.stat().st_size > MAX_CHECKPOINT_BYTES:
        raise UserError(f"{path} is larger than {MAX_CHECKPOINT_BYTES >> 20} MB. {advice}")
    try:
        with safe_open(path, "numpy") as file:
            header = msgspec.json.decode((file.metadata() or {})[HEADER_KEY], type=Header)
    except (SafetensorError, KeyError, msgspec.DecodeError) as error:
        raise UserError(f"{path} is damaged, or is not a policy. {advice}") from error
    if header.version > FORMAT_VERSION:
        raise UserError(f"{path} was written by a newer release. Upgrade WarmTuner.")
    return header


def locate(setting: str, root: Path) -> Path | None:
    """A checkpoint whose header has been checked, or None for an untrained policy."""
    if setting.lower() == NONE:
        return None
    shipped = Path(__file__).with_name("shipped.safetensors")
    path = shipped if setting.lower() == SHIPPED else root / Path(setting).expanduser()
    read_header(path)
    return path
