"""The few settings that the shim obeys."""

import marshal
import os

from wt_build.core import files
from wt_build.core.units import SETTINGS_FILE

_NAMES = ("harvest", "strict", "ccache", "exclude", "try_compiler", "try-compiler")


class Switches:
    def __init__(self, path: str) -> None:
        self.problem, text = "", b""
        try:
            with open(path, "rb") as file:
                text = b"\n".join(file.read().splitlines())
            values = _load(path, text)
        except OSError as error:
            self.problem, values = f"cannot read the settings in {path}: {error.strerror}", {}
        except (ValueError, RecursionError) as error:
            self.problem = f"{SETTINGS_FILE} is not valid TOML in UTF-8 ({error})"
            # A typo elsewhere in the file must not let a release build go out untuned.
            values = {"strict": b"\nstrict=true" in b"\n" + text.translate(None, b" \t\0\xff\xfe")}
        for name in ("harvest", "strict", "ccache"):
            if not isinstance(values.get(name, False), bool):
                self.problem = f"{SETTINGS_FILE}: {name} must be true or false, without quotes"
                values[name] = name == "strict"
        self.harvest = values.get("harvest") is True
        self.strict = values.get("strict") is True or os.environ.get("WARMTUNER") == "strict"
        self.ccache = values.get("ccache") is True
        self.exclude = _listed(values.get("exclude", []))
        self.try_compiler = _listed(values.get("try_compiler", values.get("try-compiler", [])))


def _listed(value: object) -> list[str]:
    return list(map(str, value)) if isinstance(value, list) else [str(value)]


def _load(path: str, text: bytes) -> dict[str, object]:
    """Importing tomllib takes longer than the rest of the shim, so its answer is kept."""
    lines = (line.lstrip(b"\xef\xbb\xbf \t\"'").lower() for line in text.splitlines())
    if b"\0" not in text and not any(
        line.startswith(tuple(map(str.encode, _NAMES))) for line in lines
    ):
        return {}
    kept = files.cache_entry("switches", path)
    try:
        with open(kept, "rb") as file:
            parsed_text, values = marshal.loads(file.read())
        if parsed_text == text:
            return dict(values)
    except (OSError, ValueError, EOFError, TypeError):
        pass
    import tomllib

    parsed = tomllib.loads(text.decode("utf-8-sig"))
    values = {key.lower(): value for key, value in parsed.items() if key.lower() in _NAMES}
    try:
        os.makedirs(os.path.dirname(kept), exist_ok=True)
        files.write_whole(kept, marshal.dumps((text, values)))
    except OSError:
        pass  # Without a cache it only builds more slowly.
    return dict(values)


def matches(source: str, patterns: list[str]) -> bool:
    """A pattern names a file or folder from the project's root, or a file in any folder."""
    from fnmatch import fnmatchcase

    return any(
        fnmatchcase(source, pattern)
        or fnmatchcase(source, pattern + "/*")
        or fnmatchcase(os.path.basename(source), pattern)
        for pattern in map(os.path.normpath, patterns)
    )
