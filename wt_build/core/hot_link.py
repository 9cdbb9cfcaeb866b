"""Links a measured product with its hot code optimised across units.

Each object that carries halves gives way to its rest, in the same place and under the same name.
The hot halves go through LTO by themselves, and join the link as one more ordinary object.
"""

import mmap
import os

from wt_build.core import link_line
from wt_build.core.call import Call
from wt_build.core.clang_flags import BUILT_IN
from wt_build.core.halves import Halves, Run, find_halves, require_success
from wt_build.core.plan import Driver, mark_of
from wt_build.core.plugin_flags import ARGUMENT
from wt_build.core.response import write_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wt_build.core.link_line import Locate


_LTO = (
    "-r", "-nostdlib", "-flto", "-flto-partition=none", "-flinker-output=nolto-rel",
    "-fno-ipa-modref", "--param=hot-bb-count-ws-permille=1000", "-gno-record-gcc-switches", "-w",
    # Even under -w, this check crashes on an operator delete that goes by another name.
    "-Wno-mismatched-new-delete", "-Wno-mismatched-dealloc", "-Wno-free-nonheap-object",
)  # fmt: skip


def _write(path: str, data: bytes | bytearray) -> str:
    with open(path, "wb") as file:
        file.write(data)
    return path


class LinkRules:
    """What a link asks of the linker that would go otherwise for code that has moved."""

    def __init__(self, call: Call, locate: "Locate") -> None:
        self.words = link_line.linker_words(call)
        self.redirected = link_line.redirected_symbols(self.words)
        self.script = link_line.script_text(self.words, locate)

    def lets_move(self, halves: Halves, object_name: str) -> bool:
        # A script may place a named object's data, which stays where it is, but not its code.
        rules = (rule.partition(")")[0] for rule in self.script.split(object_name)[1:])
        places_code = any(not rule.lstrip().startswith("(") or "text" in rule for rule in rules)
        takes_first = "muldefs" in self.words or "-allow-multiple-definition" in self.words
        return not (places_code or takes_first or self.redirected & {*halves.noted("holds")})


class HotLink:
    def __init__(
        self, call: Call, drivers: list[Driver], scratch: str, run: Run, locate: "Locate"
    ) -> None:
        """The first of the `drivers` is the project's own, and links."""
        self._driver = drivers[0]
        self._joiners = {mark_of(driver.identity): driver for driver in drivers}
        self._scratch = scratch
        self._run = run
        self._locate = locate
        self._rules = LinkRules(call, locate)
        self._halves: list[Halves] = []
        self._stand_ins: dict[str, str] = {}
        self._has_members = False
        self._own_args = [
            word for each in call.arguments if each.name != "-o" for word in each.words
        ]
        self._args = []
        for argument, path in link_line.with_files(call, locate):
            if argument.name != "-o":
                stand_in = self._stand_in(path)
                self._args += [stand_in] if stand_in else argument.words

    def _new_path(self, like: str) -> str:
        os.mkdir(folder := f"{self._scratch}/{os.urandom(8).hex()}")
        return f"{folder}/{os.path.basename(like)}"

    def _stand_in(self, path: str) -> str:
        """A copy of an object or archive, with rests in place of objects. Empty if it has none."""
        if path not in self._stand_ins:
            is_file = os.path.isfile(path) and os.path.getsize(path) > 0
            self._stand_ins[path] = self._patched(path) if is_file else ""
        return self._stand_ins[path]

    def _patched(self, path: str) -> str:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            if data[:7] == b"!<thin>":
                return self._patched_thin(path)
            is_archive, patched = data[:7] == b"!<arch>", bytearray()
            for start, end, halves in find_halves(data):
                (name,) = halves.noted("object") if is_archive else [os.path.basename(path)]
                is_ours = halves.mark in self._joiners
                if is_ours and (is_archive or start == 0) and self._rules.lets_move(halves, name):
                    # Padded, so that an archive's index still holds.
                    patched = patched or bytearray(data)
                    patched[start:end] = halves.rest.ljust(end - start, b"\0")
                    self._halves.append(halves)
                    self._has_members |= is_archive
        return _write(self._new_path(path), patched) if patched else ""

    def _patched_thin(self, path: str) -> str:
        members = os.fsdecode(require_success(self._run(["ar", "t", path]))).splitlines()
        stand_ins = [self._stand_in(self._locate(member)) for member in members]
        if not any(stand_ins):
            return ""
        self._has_members, copy = True, self._new_path(path)
        listed = [new or self._locate(old) for new, old in zip(stand_ins, members, strict=True)]
        require_success(self._run(["ar", "qcsT", copy, write_words(f"{copy}.members", listed)]))
        return copy

    def _drive(self, args: list[str], driver: Driver | None = None) -> tuple[int, bytes]:
        if len(args) > 1000:
            args = [write_words(self._new_path("args"), args)]
        return self._run([(driver or self._driver).path, *args])

    def _traced(self, symbols: list[str]) -> dict[str, list[str]]:
        """The files that the linker takes, among those that define or refer to each symbol."""
        asked = [f"-Wl,-y,{symbol}" for symbol in symbols]
        printed = require_success(self._drive([*self._args, *asked, "-o", self._new_path("probe")]))
        files: dict[str, list[str]] = {symbol: [] for symbol in symbols}
        for line in os.fsdecode(printed).splitlines():
            file, _, said = line.rpartition(": ")
            verb, _, symbol = said.rpartition(" ")
            if symbol in files and verb.endswith(("definition of", "reference to")):
                files[symbol] += [file] * (verb != "lazy definition of")
        return files

    def _noted(self, kind: str) -> list[str]:
        return [name for halves in self._halves for name in halves.noted(kind)]

    def _own_globals(self) -> dict[str, str]:
        """Those that these units reach by name alone, with their value if none writes them."""
        if link_line.exports_on_purpose(self._rules.words):
            return {}
        wanted = {*self._noted("uses")} - {*self._noted("exposes")} - self._rules.redirected
        written = {*self._noted("writes")}
        defined = (row for halves in self._halves for row in halves.notes if row[0] == "defines")
        return {
            name: "" if name in written else "".join(value)
            for _, name, *value in defined
            if name in wanted and name not in self._rules.script
        }

    def _settle_with_linker(self) -> dict[str, str]:
        """Drops the members that it leaves out. Gives the globals that nothing else refers to."""
        own = self._own_globals()
        if not (own or self._has_members):
            return {}
        traced = self._traced([*(halves.name for halves in self._halves), *own])
        self._halves = [halves for halves in self._halves if traced[halves.name]]
        ours = {file for halves in self._halves for file in traced[halves.name]}
        mentioned = self._noted("mentions")
        return {
            name: value
            for name, value in self._own_globals().items()
            # An archive may hold two members of one name, so they are counted too.
            if 0 < len(files := traced.get(name, [])) <= mentioned.count(name) and {*files} <= ours
        }

    def _hidden_by_script(self) -> list[str]:
        """Nothing can replace a library's function that its version script keeps local."""
        if not {"-shared", "-version-script"} <= {*self._rules.words}:
            return []
        require_success(self._drive([*self._args, "-o", probe := self._new_path("probe")]))
        listed = os.fsdecode(require_success(self._run(["nm", "-DP", probe]))).splitlines()
        exported = {line.partition(" ")[0].partition("@")[0] for line in listed}
        return [name for name in self._noted("holds") if name not in exported]

    def _optimised(self, group: list[Halves], sealed: dict[str, str], hidden: list[str]) -> str:
        output, is_program = self._new_path("hot.o"), "-shared" not in self._rules.words
        inputs = [_write(f"{output}-{halves.name}.o", halves.hot) for halves in group]
        if (joiner := self._joiners[group[0].mark]).plugin == BUILT_IN:
            from wt_build.core.llvm.joining import join

            unexported = None if is_program else hidden
            join(group, inputs, output, sealed, unexported, lambda args: self._drive(args, joiner))
            return output
        debug = dict.fromkeys(flag for halves in group for flag in halves.noted("debug"))
        arguments = [f"sealed={name}:{value}" for name, value in sealed.items()]
        arguments += [*(f"hidden={name}" for name in hidden), f"join={group[0].noted('half')[0]}"]
        flags = [f"-fplugin={joiner.plugin}", *(ARGUMENT + each for each in arguments)]
        # In a program no function can be replaced at load time, even if it was built with -fPIC.
        flags += [*group[0].noted("option"), *["-fPIE"] * is_program]
        require_success(self._drive([*debug, *_LTO, *flags, *inputs, "-o", output], joiner))
        return output

    def link(self, output: str) -> bytes:
        """What the linker printed. Raises HalvesError."""
        sealed, hidden = self._settle_with_linker(), self._hidden_by_script()
        groups: dict[frozenset[str], list[Halves]] = {}
        for halves in self._halves:
            groups.setdefault(frozenset([halves.mark, *halves.noted("option")]), []).append(halves)
        hot = [self._optimised(group, sealed, hidden) for group in groups.values()]
        args = [*self._args, *hot] if hot else self._own_args
        return require_success(self._drive([*args, "-o", output]))
