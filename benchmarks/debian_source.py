"""Fetches upstream tarballs from Debian source packages. Needs a `deb-src` entry in apt."""

import subprocess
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
    destination.mkdir(parents=True)
    unpack = ["tar", "-xf", tarballs()[0], "--strip-components=1", "--no-same-owner"]
    subprocess.run(unpack, cwd=destination, check=True)
    return destination
