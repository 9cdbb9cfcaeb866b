"""Asks the installed GCC what it does by default."""

import os
import re
from functools import cache

from wt_build.shim import plugin
from wt_build.toolchain.probing import ask, identity

_SETTING = re.compile(r"^  (?:-f|--param=|-m)([\w.-]+)(=\S*)?[ \t]+(\S+)$", re.MULTILINE)


@cache
def own_file(compiler: str, name: str) -> str:
    return os.fsdecode(ask(compiler, f"-print-file-name={name}").stdout).strip()


@cache
def plugin_for(compiler: str) -> str:
    """Our own plugin. Raises plugin.UnavailableError."""
    return plugin.locate(compiler, identity(compiler))


@cache
def defaults(compiler: str, flags: tuple[str, ...]) -> dict[str, str]:
    """The value that each option has under `flags`, where GCC says."""
    listing = ask(compiler, *flags, "-Q", "--help=optimizers", "--help=params", "--help=target")
    spelled = {"[enabled]": "on", "[disabled]": "off"}
    # -falign-loops is listed as a switch and then with its value, which is the one to keep.
    rows = _SETTING.findall(listing.stdout.decode())
    return {name: spelled.get(value, value) for name, _, value in rows}
