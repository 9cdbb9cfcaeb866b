"""The symbols that the build's libraries export, which LTO can lose without an error."""

from collections.abc import Mapping
from pathlib import Path

from wt_build.build.artifact import TrialError
from wt_build.build.records import Record
from wt_build.core.link_line import exports_on_purpose, linker_words
from wt_build.toolchain.symbols import exported_symbols


class Exports:
    def __init__(self, linked: Mapping[Path, Record]) -> None:
        """Reads them from the products now in place."""
        self._is_library = {
            place: "-shared" in link.call.names
            for place, link in linked.items()
            if exports_on_purpose(linker_words(link.call))
        }
        self._own = {
            place: exported_symbols(place, kind) for place, kind in self._is_library.items()
        }

    def require_same(self, files: Mapping[Path, Path] | None = None) -> None:
        """`files` holds other builds of some products. By default, all those now in place."""
        files = files or {place: place for place in self._own if place.exists()}
        for place in files.keys() & self._own.keys():
            if exported_symbols(files[place], self._is_library[place]) != self._own[place]:
                raise TrialError("exported symbols differ", f" in {place.name}")
