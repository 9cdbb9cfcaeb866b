"""Fetches an encoder's weights into the Hugging Face cache, resuming where the last try stopped.

The hub's own client starts again each time, so a slow line would never get them.
"""

import hashlib
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from wt_build.processes import end_with_parent

WEIGHTS = "model.safetensors"
_LONGEST_WAIT_SECONDS = 86400
# What stored checkpoints were trained with: the revision, and the SHA-256 of its weights.
PINNED = {
    "sentence-transformers/all-MiniLM-L6-v2": (
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    )
}


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _partial(name: str) -> Path:
    folder = user_cache_path("warmtuner") / "downloads"
    return folder / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.part"


def revision_of(name: str) -> str:
    return PINNED.get(name, ("main", ""))[0]


def discard_if_damaged(name: str) -> None:
    """The cache names a large file by its SHA-256."""
    from huggingface_hub import try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(name, WEIGHTS, revision=revision_of(name)), str):
        blob = Path(cached).resolve()
        expected = PINNED[name][1] if name in PINNED else blob.name
        if len(expected) == 64 and _sha256(blob) != expected:
            os.unlink(cached)
            blob.unlink(missing_ok=True)


def _append_the_rest(url: str, token: bool | None, partial: Path) -> None:
    from huggingface_hub import get_session, get_token

    with partial.open("ab", buffering=0) as file:
        headers = {"Range": f"bytes={file.tell()}-", "Accept-Encoding": "identity"}
        headers |= {} if token is False else {"Authorization": f"Bearer {get_token()}"}
        with get_session().stream("GET", url, headers=headers, timeout=60) as response:
            response.raise_for_status()
            if response.status_code != 206:  # This server can only send all of it.
                file.truncate(0)
            for chunk in response.iter_bytes():
                file.write(chunk)


def fetch_weights(name: str, token: bool | None = False) -> bool | None:
    """Returns the `token` for the model's other files: the user's own only for a private model."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError, RepositoryNotFoundError
    from huggingface_hub.file_download import repo_folder_name

    # People set this to years to mean no limit, and that overflows in the hub's HTTP client.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_SECONDS)
    url = hf_hub_url(name, WEIGHTS, revision=revision_of(name))
    try:
        described = get_hf_file_metadata(url, token=token, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    except RepositoryNotFoundError:
        if token is None or name in PINNED:
            raise
        return fetch_weights(name, None)
    except EntryNotFoundError:  # Its weights are in another form, which the hub's client fetches.
        return token
    expected = PINNED[name][1] if name in PINNED else described.etag or ""
    folder = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=name, repo_type="model"))
    blob, partial = folder / "blobs" / os.path.basename(expected), _partial(name)
    with FileLock(partial.with_suffix(".lock")):
        if len(expected) == 64 and not blob.exists():
            if not partial.exists() or partial.stat().st_size < (described.size or 0):
                _append_the_rest(url, token, partial)
            if _sha256(partial) != expected:
                partial.unlink()
                raise OSError("the weights that came do not match their checksum")
            blob.parent.mkdir(parents=True, exist_ok=True)
            partial.move(blob)
    return token


def is_unfinished(name: str) -> bool:
    return _partial(name).exists()


@cache
def finish_in_background(name: str) -> subprocess.Popen[bytes]:
    """For as long as this process lives. A line that is this slow takes little of the CPU."""
    argv = [sys.executable, "-P", "-m", __name__, name]
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
    )


if __name__ == "__main__":
    end_with_parent()
    os.nice(19)
    fetch_weights(sys.argv[1])
