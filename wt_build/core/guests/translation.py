"""Spells a compile for a guest, so that it means what it does to the project's own compiler."""

from wt_build.core.call import Call
from wt_build.core.guests import UnfitError
from wt_build.core.halves import Run
from wt_build.core.options import ISA_EXTENSIONS

# GCC and Clang read these alike. A switch stands for its `no-` form too.
_SHARED = frozenset(
    """-I -D -U -x -isystem -iquote -idirafter -include -imacros -nostdinc -ansi -pthread -m64
    -O -O1 -O2 -O3 -Os -g -g0 -g1 -g2 -g3 -ggdb -ggdb3 -gdwarf -gdwarf-4 -gdwarf-5 -gz
    -fPIC -fpic -fPIE -fpie -fplt -fcommon -fsemantic-interposition -fvisibility-inlines-hidden
    -fstrict-aliasing -fstrict-overflow -fwrapv -fdelete-null-pointer-checks -fmath-errno
    -fsigned-char -funsigned-char -fgnu89-inline -fexceptions -frtti -fthreadsafe-statics
    -fasynchronous-unwind-tables -funwind-tables -fomit-frame-pointer -momit-leaf-frame-pointer
    -ffunction-sections -fdata-sections -fstack-clash-protection -ffp-contract=off -finline
    -finline-functions -funroll-loops -ftree-vectorize -ftree-slp-vectorize -fjump-tables
    -msse -msse2 -mfpmath=sse""".split()  # noqa: SIM905
).union(f"-m{name}" for name in ISA_EXTENSIONS.split())
_SHARED_PREFIXES = (
    "-std=", "-march=", "-mtune=", "-fbuiltin", "-fvisibility=", "-ftls-model=", "-Wp,-D", "-Wp,-U",
    "-fstack-protector", "-fcf-protection", "-mbranch-protection=", "-Wa,--noexecstack",
    "-ffile-prefix-map=", "-fdebug-prefix-map=", "-fmacro-prefix-map=", "-ftemplate-depth",
)  # fmt: skip
# The project's own compile gives the diagnostics.
_ONLY_SAID = (
    "-W", "-w", "-pedantic", "-pipe", "-Q", "-R", "-fdiagnostics", "-fcolor-diagnostics",
    "-fmessage-length", "-fmax-errors", "-ferror-limit", "-fopt-info", "-fuse-ld",
)  # fmt: skip
_PROTECTORS = {"__SSP__": "", "__SSP_STRONG__": "-strong", "__SSP_ALL__": "-all"}
_CONTROL_FLOW = {"1": "branch", "2": "return", "3": "full"}
_STANDARDS = {
    "__STDC_VERSION__": ("", {199901: "99", 201112: "11", 201710: "17", 202311: "2x"}),
    "__cplusplus": ("++", {201103: "11", 201402: "14", 201703: "17", 202002: "20"}),
}


def predefined(words: list[str], language: str, run: Run, header: str = "") -> dict[str, str]:
    """Raises UnfitError."""
    included = ["-include", header] * bool(header)
    status, printed = run([*words, "-w", *included, "-dM", "-E", "-x", language, "/dev/null"])
    if status:
        raise UnfitError("its options are not understood")
    rows = (line.split(" ", 2) for line in printed.decode(errors="replace").splitlines())
    return {row[1]: "".join(row[2:]) for row in rows if row[0] == "#define"}


def _spelled_out(macros: dict[str, str], call: Call) -> list[str]:
    """What a compiler does unasked. Distributions turn hardening on that way."""
    pic = {"1": "pic", "2": "PIC"}.get(macros.get("__PIC__", ""), "no-pic")
    words = [f"-f{pic.replace('c', 'e').replace('C', 'E') if '__PIE__' in macros else pic}"]
    for macro, strength in _PROTECTORS.items():
        if macro in macros:
            is_default = not any("stack-protector" in name for name in call.names)
            # It has no macro, but comes with the other.
            words += [f"-fstack-protector{strength}", *["-fstack-clash-protection"] * is_default]
    if protection := _CONTROL_FLOW.get(macros.get("__CET__", "")):
        words.append(f"-fcf-protection={protection}")
    if level := macros.get("_FORTIFY_SOURCE"):
        words += ["-U_FORTIFY_SOURCE", f"-D_FORTIFY_SOURCE={level}"]
    for macro, (language, years) in _STANDARDS.items():
        if year := years.get(int(macros.get(macro, "0").rstrip("L"))):
            words.append(f"-std=gnu{language}{year}")
    return words


def _meaning(own: str, guest: str, macros: dict[str, str], call: Call) -> list[str]:
    """Where the guest would assume more than the project's compiler does."""
    if (own, guest) != ("gcc", "clang"):
        return []
    is_library = "__PIC__" in macros and "__PIE__" not in macros
    return ["-fsemantic-interposition"] * is_library + ["-fno-strict-aliasing"] * (
        call.level == "1"
    )


def _is_shared(name: str) -> bool:
    plain = name[:2] + name[2:].removeprefix("no-")
    return plain in _SHARED or plain.startswith(_SHARED_PREFIXES)


def translated(call: Call, own: str, guest: str, run_own: Run) -> Call:
    """`own` and `guest` are the compilers' identities. Raises UnfitError."""
    families = own.split()[0], guest.split()[0]
    words, shaping = [], []
    for argument in Call(call.without_outputs(), call.cwd).arguments:
        name = argument.name
        is_said = name.startswith(_ONLY_SAID) and not name.startswith(("-Wa,", "-Wp,"))
        is_kept = not name or _is_shared(name)
        # Files beside the object and LTO code are in each version's own format.
        is_known = families[0] == families[1] and not name.startswith(("-flto", "-fmodules"))
        if not (is_kept or is_said or is_known) or call.writes_side_files:
            raise UnfitError(f"{name or 'its side files'} cannot be translated")
        words += argument.words * (is_kept or not is_said)
        shaping += argument.words * name.startswith(("-O", "-f", "-m", "-std=", "-ansi"))
    macros = predefined(shaping, "c++" if "++" in call.sources[0].language else "c", run_own)
    first = [*_spelled_out(macros, call), *_meaning(*families, macros, call)]
    return Call([*first, *words, "-w", "-c", "-o", call.output], call.cwd)
