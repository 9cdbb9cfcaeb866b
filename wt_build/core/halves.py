"""A unit's two halves, which its object carries for the link of a measured product.

The hot half is the functions that ran, as LTO code. The rest is an ordinary object with all else.
They follow the object's last byte, where no linker looks. A tool that rewrites the object drops
them, and one that patches it breaks their checksum, so they never stand in for edited code.
"""

import os
import struct
from collections.abc import Callable, Iterator
from zlib import crc32

from wt_build.core import lock, plugin_flags
from wt_build.core.call import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mmap import mmap

# Runs a compiler or another tool with these words, and gives its status and all that it printed.
Run = Callable[[list[str]], tuple[int, bytes]]

MAGIC = b"WarmTuner halves\x01"
# The sizes of the object, the rest, the hot half and the notes; then their checksum.
_FOOTER = struct.Struct("<4QI")
_KEPT_RESTS = 8
# The front end has dealt with these, or LTO keeps them for each function.
_KEPT_BY_LTO = (
    "-fpic", "-fPIC", "-fpie", "-fPIE", "-fvisibility", "-fcommon", "-fstrict-aliasing", "-fwrapv",
    "-fexceptions", "-frtti", "-fomit-frame-pointer", "-fstack-protector", "-fdiagnostics",
    "-fmessage-length", "-fmax-errors", "-fopt-info", "-frandom-seed", "-fuse-ld", "-fdeps-",
    "-fpermissive", "-fbuiltin", "-fdata-sections",
)  # fmt: skip


class HalvesError(Exception):
    def __init__(self, status: int, printed: bytes) -> None:
        super().__init__(printed)
        self.status = status
        self.printed = printed


def require_success(done: tuple[int, bytes]) -> bytes:
    if done[0]:
        raise HalvesError(*done)
    return done[1]


class Halves:
    """`notes` are rows of words: the plugin's report, and the options that LTO must be given."""

    def __init__(self, rest: bytes, hot: bytes, notes: list[list[str]]) -> None:
        self.rest = rest
        self.hot = hot
        self.notes = notes

    def noted(self, kind: str) -> list[str]:
        return [row[1] for row in self.notes if row[0] == kind]

    @property
    def name(self) -> str:
        """The rest defines a symbol of this name."""
        return self.noted("name")[0]

    @property
    def mark(self) -> str:
        """Of the compiler that made them."""
        return self.name[-4:]

    def after(self, ordinary: bytes) -> bytes:
        notes = os.fsencode("\n".join(" ".join(map(lock.escape, row)) for row in self.notes))
        parts = [ordinary, self.rest, self.hot, notes]
        whole = b"".join(parts)
        return whole + _FOOTER.pack(*map(len, parts), crc32(whole)) + MAGIC

    def attach(self, path: str, is_spared: bool = False) -> None:
        """A trial that `is_spared` the ordinary object has the rest in its place."""
        whole = self.after(self.rest if is_spared else _read(path))
        if not is_spared:
            os.unlink(path)  # It may be a hard link into a compiler cache.
        with open(path, "wb") as file:
            file.write(whole)


def find_halves(data: "bytes | mmap") -> "Iterator[tuple[int, int, Halves]]":
    """In an object or archive, with where each one's object starts and ends."""
    at = 0
    while (at := data.find(MAGIC, at + 1)) >= 0:
        end = at - _FOOTER.size
        *sizes, expected = _FOOTER.unpack(data[max(0, end) : at].rjust(_FOOTER.size))
        start = end - sum(sizes)
        if start >= 0 and crc32(whole := data[start:end]) == expected:
            rest, hot, notes = (sum(sizes[:count]) for count in (1, 2, 3))
            found = Halves(whole[rest:hot], whole[hot:notes], lock.rows(whole[notes:]))
            yield start, at + len(MAGIC), found


def notes_on(call: Call, half: str) -> list[list[str]]:
    """Units are joined only if they agree on each `option`. A `debug` one changes no code."""
    rows = [["name", half], ["object", os.path.basename(call.output)]]
    rows += [["option", f"--target={call.value('-target')}"]] * ("-target" in call.names)
    for name in (option.name for option in call.options if "/" not in option.name):
        is_kept = name.replace("-fno-", "-f").startswith(_KEPT_BY_LTO) or "prefix-map" in name
        if name.startswith(("-g", "-ffunction-sections")):
            rows.append(["debug", name])
        elif name.startswith(("-f", "-m", "--target=")) and not is_kept:
            rows.append(["option", name])
    return rows


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _report_of(done: tuple[int, bytes]) -> tuple[list[list[str]], list[list[str]]]:
    """Where the plugin cut the unit, and what it has to tell the link."""
    _, report = plugin_flags.split_report(require_success(done))
    notes = (row for row in report if row[0] not in ("applied", "skipped", "outline", "cut"))
    cut = sorted(row for row in report if row[0] == "cut")
    return cut, [list(map(lock.unescape, row)) for row in notes]


def compile_halves(
    tuned: Call, own: Call, name: str, scratch: str, run: Run, rests: dict[str, bytes]
) -> Halves | None:
    """None where no function can move, or the halves would not fit. Raises HalvesError.

    `rests` keeps the unit's earlier ones, since most decisions change only the hot half.
    """
    common = [*tuned.without_outputs(), f"-frandom-seed={name}", "-c", "-o"]
    hot, path = f"{scratch}/{name}-hot.o", f"{scratch}/{name}-rest.o"
    as_lto = ["-flto", "-fno-fat-lto-objects", f"{plugin_flags.ARGUMENT}hot={name}"]
    cut, notes = _report_of(run([*common, hot, *as_lto]))
    if not any(row[0] == "half" for row in notes):
        return None
    key = repr((cut, plugin_flags.reaching(common, {row[1] for row in notes if row[0] == "stays"})))
    if not (rest := rests.get(key)):
        if cut != _report_of(run([*common, path, f"{plugin_flags.ARGUMENT}rest={name}"]))[0]:
            return None
        rests[key] = rest = _read(path)
    for oldest in list(rests)[:-_KEPT_RESTS]:
        rests.pop(oldest, None)
    return Halves(rest, _read(hot), notes + notes_on(own, name))
