"""Dependency files, through which a build learns that its objects depend on the profile."""

import os

from wt_build.core.call import Call
from wt_build.core.home import Home
from wt_build.core.units import LOCK_FILE
from wt_build.shim.notices import nearest_build_tool


def _escape(path: str) -> bytes:
    return os.fsencode(path.replace("$", "$$").replace("#", "\\#").replace(" ", "\\ "))


def _is_read_by_make(call: Call) -> bool:
    """Ninja, CMake and kbuild (which passes -Wp,-MD) parse the file themselves."""
    return (
        not call.names.isdisjoint(("-MD", "-MMD"))
        and "CMakeFiles/" not in call.output
        and nearest_build_tool() in ("make", "gmake")
    )


def depend_on_profile(call: Call, home: Home, has_lock: bool) -> None:
    """A lock that does not exist yet can only be named to make. For the other tools, `tune`
    touches the settings. The empty rules turn a deleted file into one rebuild, not an error.
    """
    near = os.path.relpath(home.folder, call.path("."))
    # Spelled as the source is, since whatever reads the file must already resolve that.
    folder = home.folder if os.path.isabs(call.sources[0].value) else near
    if any(char in folder for char in ":;=%|\\\n\t"):  # No spelling of these suits every reader.
        return
    names = [os.path.basename(home.settings), *[LOCK_FILE] * has_lock]
    files = [_escape(f"{folder}/{name}") for name in names]
    can_await = (
        not has_lock and not any(char in near for char in " #$()") and _is_read_by_make(call)
    )
    awaited = [os.fsencode(f"$(wildcard {near}/{LOCK_FILE})")] if can_await else []
    with open(call.depfile, "r+b") as file:
        text = file.read()
        end = text.find(b"\n")
        while end > 0 and text[end - 1 : end] == b"\\":
            end = text.find(b"\n", end + 1)
        if end > 0:
            added = b"".join(b" \\\n " + name for name in files + awaited)
            file.seek(end)
            file.write(added + text[end:] + b"".join(name + b":\n" for name in files))


def prerequisites(text: str) -> list[str]:
    """The files that the first rule depends on."""
    rule = text.replace("\\\n", " ").partition("\n")[0].partition(": ")[2]
    words = rule.replace("\\ ", "\0").split(" ")
    return [
        word.replace("\0", " ").replace("\\#", "#").replace("$$", "$") for word in words if word
    ]
