"""Fetches upstream tarballs from Debian source packages. Needs a `deb-src` entry in apt."""

import subprocess
import tempfile
from pathlib import Path

from platformdirs import user_cache_path


def unpack_upstream(package: str, destination: Path) -> Path:
    """Unpack `package`'s upstream tarball, without Debian's patches, as `destination`."""
    downloads = user_cache_path("warmtuner") / "sources" / package
    downloads.mkdir(parents=True, exist_ok=True)

    def tarballs() -> list[Path]:
        return [path for path in downloads.glob("*.orig.tar.*") if path.suffix != ".asc"]

    if not tarballs():
        fetch = ["apt-get", "source", "--download-only", "--only-source", "-qq", package]
        subprocess.run(fetch, cwd=downloads, check=True)
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
        unpacked = Path(scratch, "unpacked")
        unpacked.mkdir()
        subprocess.run(["tar", "-xf", tarballs()[0], "--no-same-owner"], cwd=unpacked, check=True)
        # Most tarballs have one top folder, and a few have none.
        first, *others = unpacked.iterdir()
        (unpacked if others else first).rename(destination)
    return destination
