"""The check that a tuning makes once for each unit, and the shim again after an edit."""

from wt_build.core.call import Call
from wt_build.core.clang_flags import is_clang
from wt_build.core.guests import UnfitError, boundary
from wt_build.core.halves import HalvesError, Run
from wt_build.core.llvm.compiling import front_end, reading_ir


def require_fit(
    call: Call,
    own_object: str,
    own: tuple[str, str],
    guest: tuple[str, str],
    scratch: str,
    run: Run,
) -> None:
    """`call` is the guest's, and each compiler is a path and an identity. Raises UnfitError."""
    made = f"{scratch}/guest.o"
    status, printed = run([guest[0], *call.without_outputs(), "-c", "-o", made])
    if status:
        errors = (line for line in printed.decode(errors="replace").splitlines() if "error" in line)
        raise UnfitError(f"the other compiler does not take it ({next(errors, 'it crashed')})")
    boundary.require_same_linkage(call, own_object, made, run)
    if is_clang(own[1]) != is_clang(guest[1]):
        clang = guest[0] if is_clang(guest[1]) else own[0]
        try:
            with reading_ir():
                module, _ = front_end(call, scratch, lambda args: run([clang, *args]))
        except HalvesError as error:
            raise UnfitError("Clang cannot say how it passes arguments") from error
        boundary.require_same_abi(module, is_clang(guest[1]))
