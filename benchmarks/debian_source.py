"""Fetches upstream tarballs from Debian source packages, leaving apt's own settings alone."""

import subprocess
import tempfile
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

# The release whose versions the benchmarks' recipes and figures are for.
SUITE = "bookworm"
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def _mirror() -> str:
    ask = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    for uri in subprocess.check_output(ask, text=True).split():
        if "debian" in uri and not uri.endswith("-security/"):
            return uri
    raise SystemExit("These sources come from Debian, and apt knows no mirror of it.")


def _download(package: str, suite: str, folder: Path) -> None:
    """With a list of sources and an index of our own, which later downloads reuse."""
    state = folder.parent / f".apt-{suite}"
    (state / "lists").mkdir(parents=True, exist_ok=True)
    settings = [f"Etc::SourceList={state}/sources.list", "Etc::SourceParts=/dev/null"]
    settings += [f"State::Lists={state}/lists", f"Cache={state}"]
    apt = ["apt-get", "-qq", *(f"-oDir::{setting}" for setting in settings)]
    # The system's hooks would act on the system's own caches.
    (state / "apt.conf").write_text("#clear APT::Update;\n")
    apt += ["-c", str(state / "apt.conf")]
    with FileLock(state / "turn"):
        entry = f"deb-src [signed-by={_KEYRING}] {_mirror()} {suite} main\n"
        (state / "sources.list").write_text(entry)
        subprocess.run([*apt, "update", "--error-on=any"], check=True)
        with tempfile.TemporaryDirectory(dir=state) as partial:
            fetch = [*apt, "source", "--download-only", "--only-source", package]
            subprocess.run(fetch, cwd=partial, check=True, stdout=subprocess.DEVNULL)
            folder.mkdir(exist_ok=True)
            for file in Path(partial).iterdir():
                file.move_into(folder)


def unpack_upstream(package: str, destination: Path, suite: str = SUITE) -> Path:
    """Unpack `package`'s upstream tarball, without Debian's patches, as `destination`."""
    downloads = user_cache_path("warmtuner") / "sources" / f"{package}-{suite}"

    def tarballs() -> list[Path]:
        return [path for path in downloads.glob("*.orig.tar.*") if path.suffix != ".asc"]

    if not tarballs():
        _download(package, suite, downloads)
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
        unpacked = Path(scratch, "unpacked")
        unpacked.mkdir()
        subprocess.run(["tar", "-xf", tarballs()[0], "--no-same-owner"], cwd=unpacked, check=True)
        # Most tarballs have one top folder, and a few have none.
        first, *others = unpacked.iterdir()
        (unpacked if others else first).rename(destination)
    return destination
