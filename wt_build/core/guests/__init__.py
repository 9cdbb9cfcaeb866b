"""A guest is another compiler than the project's own, which `--try-compiler` lets build a unit."""


class UnfitError(Exception):
    """The message says why the unit stays with its own compiler."""


def guest_name(identity: str) -> str:
    """As the lock has it, such as `clang-19.1.7`."""
    return "-".join(identity.split()[:2])
