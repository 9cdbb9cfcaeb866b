"""Classifies one compiler command line."""

import os

from wt_build.core import response

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Options whose value is the next argument. All but the long ones may also have it attached.
_ATTACHABLE = ("-o", "-x", "-I", "-L", "-l", "-D", "-U", "-MF", "-MT", "-MQ")
_TAKES_VALUE = frozenset(
    """-A -B -F -R -T -e -h -u -z -Tbss -Tdata -Ttext -include -imacros -isystem -iquote
    -idirafter -iprefix -iwithprefix -iwithprefixbefore -isysroot -imultilib -imultiarch
    -Xlinker -Xassembler -Xpreprocessor -Xclang -mllvm -target -arch -aux-info -dumpbase
    -dumpbase-ext -dumpdir -wrapper -specs -include-pch --param --sysroot --specs --include
    --imacros --include-directory --library-directory --define-macro --undefine-macro
    --for-linker --for-assembler --entry --std""".split()  # noqa: SIM905
).union(_ATTACHABLE)
_ALIASES = {"--output": "-o", "--language": "-x", "--compile": "-c"}
_MAKES_NO_CODE = frozenset(
    """-E -M -MM -S -fsyntax-only -### --version --help --target-help -dumpversion
    -dumpfullversion -dumpmachine -dumpspecs --preprocess --assemble""".split()  # noqa: SIM905
)
_QUERY_PREFIXES = ("-print-", "--print-", "--help=")
_LINKER_QUERIES = ("-Wl,--version", "-Wl,--help")
_DEPENDENCY_OPTIONS = frozenset(("-MD", "-MMD", "-MP", "-MF", "-MT", "-MQ"))
_PREPROCESSOR_DEPFILE = ("-Wp,-MD,", "-Wp,-MMD,")
_LINK_ONLY = frozenset(("-l", "-L", "-Xlinker", "-shared", "-rdynamic", "-pie", "-no-pie", "-s"))

_SUFFIX_LANGUAGES = {
    ".c": "c",
    ".i": "cpp-output",
    ".ii": "c++-cpp-output",
    ".s": "assembler",
    **dict.fromkeys((".S", ".sx"), "assembler-with-cpp"),
    **dict.fromkeys((".cc", ".cp", ".cxx", ".cpp", ".CPP", ".c++", ".C"), "c++"),
    **dict.fromkeys((".cppm", ".ccm", ".cxxm", ".c++m", ".ixx", ".mpp", ".mxx"), "c++"),
    **dict.fromkeys((".h", ".hh", ".H", ".hp", ".hxx", ".hpp", ".HPP", ".h++"), "c-header"),
}
SOURCE_SUFFIXES = tuple(end for end, name in _SUFFIX_LANGUAGES.items() if name != "c-header")
TUNABLE_LANGUAGES = ("c", "c++", "cpp-output", "c++-cpp-output")
_PROBE_NAMES = ("conftest", "conftst", "CMakeCCompiler", "CMakeCXXCompiler")
_PROBE_FOLDERS = ("/CMakeTmp/", "/CMakeScratch/", "/meson-private/", "/_CMakeLTOTest-")


class Argument:
    """An option with its value, or an input file (whose `name` is empty)."""

    __slots__ = ("language", "name", "value", "words")

    def __init__(self, name: str, value: str, words: list[str], language: str = "") -> None:
        self.name = name
        self.value = value
        self.words = words
        self.language = language


def _parse(args: list[str]) -> list[Argument]:
    parsed = []
    forced_language = ""
    words = iter(args)
    for word in words:
        if word == "-" or not word.startswith("-"):
            language = forced_language or _SUFFIX_LANGUAGES.get(word[word.rfind(".") :], "")
            parsed.append(Argument("", word, [word], language))
            continue
        name = _ALIASES.get(word, word)
        if name in _TAKES_VALUE:
            value = next(words, None)
            argument = Argument(name, value or "", [word] if value is None else [word, value])
        elif word.startswith(_ATTACHABLE):
            length = 3 if word[1] == "M" else 2
            argument = Argument(word[:length], word[length:], [word])
        elif word.startswith(("--param=", "--output=", "--language=")):
            name, _, value = word.partition("=")
            argument = Argument(_ALIASES.get(name, name), value, [word])
        else:
            argument = Argument(name, "", [word])
        if argument.name == "-x":
            forced_language = "" if argument.value == "none" else argument.value
        parsed.append(argument)
    return parsed


class Call:
    """`kind` is "compile" (-c), "link" (which may compile too), or "" for anything else."""

    def __init__(
        self, args: list[str], cwd: str, identify: "Callable[[], str] | None" = None
    ) -> None:
        self.args = args
        self.cwd = cwd
        self.arguments = _parse(response.expand(args, cwd, identify) or [])
        self.options = [argument for argument in self.arguments if argument.name]
        self.names = {option.name for option in self.options}
        self.inputs = [argument for argument in self.arguments if not argument.name]
        self.sources = [file for file in self.inputs if file.language]
        self.kind = "" if self._is_probe() else "compile" if "-c" in self.names else "link"
        if self.kind == "compile" and (
            not self.sources or (len(self.sources) > 1 and "-o" in self.names)
        ):
            self.kind = ""

    def _is_probe(self) -> bool:
        if not self.inputs or not self.names.isdisjoint(_MAKES_NO_CODE):
            return True
        if any(name.startswith(_QUERY_PREFIXES) or name in _LINKER_QUERIES for name in self.names):
            return True
        if any(source.language.endswith("-header") for source in self.sources):
            return True
        for path in [source.value for source in self.sources] + [self.output]:
            absolute = os.path.join(self.cwd, path)
            if (
                path == "-"
                or (absolute.startswith("/dev/") and not absolute.startswith("/dev/shm/"))
                or os.path.basename(path).startswith(_PROBE_NAMES)
                or any(folder in absolute for folder in _PROBE_FOLDERS)
            ):
                return True
        return False

    def value(self, name: str) -> str:
        """The last value given to an option."""
        return next((option.value for option in self.options[::-1] if option.name == name), "")

    @property
    def expanded(self) -> list[str]:
        return [word for argument in self.arguments for word in argument.words]

    @property
    def output(self) -> str:
        if named := self.value("-o"):
            return named
        return (
            stem(self.sources[0].value) + ".o" if self.sources and "-c" in self.names else "a.out"
        )

    @property
    def level(self) -> str:
        """What follows the last -O; "0" where there is none."""
        last = next((o.name for o in self.options[::-1] if o.name.startswith("-O")), "-O0")
        return last[2:] or "1"

    @property
    def depfile(self) -> str:
        for name in self.names:
            if name.startswith(_PREPROCESSOR_DEPFILE):
                return name.split(",")[2]
        if self.names.isdisjoint(("-MD", "-MMD")):
            return ""
        return self.value("-MF") or os.path.splitext(self.output)[0] + ".d"

    def path(self, spelled: str) -> str:
        return os.path.realpath(os.path.join(self.cwd, spelled))

    def without_outputs(self) -> list[str]:
        """The arguments less -c, -o and dependency files, for running the call another way."""
        return [
            word
            for argument in self.arguments
            if argument.name not in ("-c", "-o")
            and argument.name not in _DEPENDENCY_OPTIONS
            and not argument.name.startswith(
                ("-Wp,-M", "-save-temps", "-fdeps-", "-Mmodules", "-Mno-modules")
            )
            for word in argument.words
        ]

    def compile_alone(self, source: Argument, temporary_object: str = "") -> "Call":
        """The part of this call that compiles one source. A link names an object for it."""
        words = []
        for argument in self.arguments:
            if argument is source:
                by_suffix = "-x" not in self.names
                words += source.words if by_suffix else ["-x", source.language, source.value]
            elif argument.name not in ("", "-x", "-o", "-c") and not (
                argument.name in _LINK_ONLY or argument.name.startswith("-Wl,")
            ):
                words += argument.words
        if temporary_object:
            # Side files keep the names that the combined call gives them.
            if not self.names.isdisjoint(("-MD", "-MMD")):
                named = "-o" in self.names
                fallback = self.depfile if named else f"a-{stem(source.value)}.d"
                words += ["-MF", self.value("-MF") or fallback]
                if self.names.isdisjoint(("-MT", "-MQ")):
                    words += ["-MQ", self.output if named else stem(source.value) + ".o"]
            if self.writes_side_files:
                words += ["-dumpdir", (self.value("-o") or "a") + "-"]
            words += ["-o", temporary_object]
        return Call([*words, "-c"], self.cwd)

    def link_alone(self, objects: list[str]) -> "Call":
        """This link with each source replaced by its object."""
        remaining = iter(objects)
        words = []
        for argument in self.arguments:
            if argument.name != "-x":
                words += [next(remaining)] if argument.language else argument.words
        return Call(words, self.cwd)

    @property
    def writes_side_files(self) -> bool:
        """Whether files are named after the object, so that its auxiliary name must stay."""
        prefixes = ("-gsplit-dwarf", "-save-temps", "-fstack-usage", "-fcallgraph-info", "-fdump-")
        coverage = ("--coverage", "-ftest-coverage", "-fprofile-arcs", "-fprofile-generate")
        return any(name.startswith(prefixes + coverage) for name in self.names)


def stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
