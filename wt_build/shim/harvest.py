"""Sends the compiler's inlining remarks to a private file."""

from wt_build.core.call import Call


def remark_flags(identity: str, destination: str) -> list[str]:
    """Empty for a compiler that has no remarks."""
    if identity.startswith("gcc "):
        # Only the internal notes show that a function was inlined for being called once.
        return [f"-fopt-info-inline-all-internals={destination}"]
    if identity.startswith("clang "):
        return [
            "-fsave-optimization-record",
            "-foptimization-record-passes=inline",
            f"-foptimization-record-file={destination}",
        ]
    return []


def is_own_remark_option(name: str) -> bool:
    return name.startswith(("-fopt-info", "-fsave-optimization-record", "-foptimization-record"))


def has_own_remarks(call: Call) -> bool:
    """A call has one destination for remarks, so ours then takes a compile of its own."""
    return any(map(is_own_remark_option, call.names))
