"""Embeds code as the paper does: the mean, over chunks, of the first token's hidden state."""

import contextlib
import multiprocessing
import os
import re
import signal
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from wt_build.core.errors import UserError
from wt_build.core.files import write_whole
from wt_build.pretrained import download
from wt_build.processes import end_with_parent
from wt_build.search.context import digest

_CHUNK_TOKENS, _MOST_CHUNKS = 512, 4


class EncoderError(UserError):
    pass


@cache
def _load(name: str) -> tuple[Any, Any]:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    def load(token: bool | None, is_local: bool) -> tuple[Any, Any]:
        options: dict[str, Any] = {"token": token, "local_files_only": is_local}
        options |= {"revision": download.revision_of(name), "trust_remote_code": False}
        return (
            transformers.AutoTokenizer.from_pretrained(name, **options),
            transformers.AutoModel.from_pretrained(name, **options),
        )

    # The hub is asked only for an encoder that is not on this machine yet.
    try:
        if os.path.isdir(name):
            return load(False, is_local=True)
        download.discard_if_damaged(name)
        with contextlib.suppress(Exception):
            return load(False, is_local=True)
        return load(download.fetch_weights(name), is_local=False)
    except Exception as error:  # The hub's client and the file readers share no other base.
        cause = str(error).strip().partition("\n")[0]
        raise EncoderError(f"the encoder {name} could not be loaded: {cause}") from error


@torch.no_grad()
def _encode(name: str, code: str) -> torch.Tensor:
    tokenizer, model = _load(name)
    chunks = tokenizer(
        " ".join(code.split()),
        max_length=min(_CHUNK_TOKENS, tokenizer.model_max_length),
        truncation=True,
        return_overflowing_tokens=True,
    )["input_ids"][:_MOST_CHUNKS]
    states = [model(input_ids=torch.tensor([ids])).last_hidden_state[0, 0] for ids in chunks]
    return torch.stack(states).mean(dim=0).float()


class Encoder:
    """`name` is a hub name or a folder. Embeddings are kept under `cache`, by their content."""

    def __init__(self, name: str, cache: Path) -> None:
        self.name = name
        label = re.sub(r"[^\w-]+", "--", name)[-100:]
        if os.path.isdir(name):  # Its weights may be replaced.
            label += digest(repr(sorted((f, f.stat().st_mtime_ns) for f in Path(name).iterdir())))
        self._folder = cache / label

    def cached(self, code_digest: str) -> torch.Tensor | None:
        with contextlib.suppress(FileNotFoundError, SafetensorError):
            return load_file(self._folder / f"{code_digest}.safetensors")["embedding"]
        return None

    def embed(self, code: str) -> torch.Tensor:
        embedding = self.cached(digest(code))
        if embedding is None:
            embedding = _encode(self.name, code)
            self._folder.mkdir(parents=True, exist_ok=True)
            path = self._folder / f"{digest(code)}.safetensors"
            write_whole(str(path), save({"embedding": embedding}), str(self._folder))
        return embedding


def _serve(encoder: Encoder, parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    end_with_parent()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # The hub's client logs each retry.
    try:
        _load(encoder.name)
        encoder.embed(parent.recv())
        parent.send("")
    except Exception as error:
        parent.send(str(error))


class BackgroundEncoder:
    """Loads in a child while the hot code is found. A stalled download can then be ended too."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        torch.set_num_threads(1)  # A pool of threads would not survive the fork.
        forking = multiprocessing.get_context("fork")  # It saves importing torch again.
        self._pipe, theirs = forking.Pipe()
        self._child = forking.Process(target=_serve, args=(encoder, theirs))
        self._child.start()
        theirs.close()

    def embed(self, code: str, seconds: float) -> torch.Tensor:
        failure = f"the encoder {self._encoder.name} did not load within {seconds:.0f} s"
        if self._encoder.cached(digest(code)) is None:
            with contextlib.suppress(OSError):  # It has failed already.
                self._pipe.send(code)
            with contextlib.suppress(EOFError, OSError):
                failure = self._pipe.recv() if self._pipe.poll(seconds) else failure
        if (embedding := self._encoder.cached(digest(code))) is None:
            if download.is_unfinished(self._encoder.name):
                download.finish_in_background(self._encoder.name)
                failure += ". Its download goes on, and the next tuning resumes it"
            raise EncoderError(failure)
        return embedding

    def close(self) -> None:
        self._child.kill()
        self._child.join()
