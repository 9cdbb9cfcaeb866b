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

from wt_build.errors import UserError
from wt_build.search.context import digest
from wt_build.shim.state import write_whole

_CHUNK_TOKENS, _MOST_CHUNKS = 512, 4


class EncoderError(UserError):
    pass


@cache
def _load(name: str) -> tuple[Any, Any]:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    def load(**options: bool) -> tuple[Any, Any]:
        return (
            transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False, **options),
            transformers.AutoModel.from_pretrained(name, trust_remote_code=False, **options),
        )

    # The hub is asked only for an encoder that is not on this machine yet.
    with contextlib.suppress(Exception):
        return load(local_files_only=True)
    try:
        return load()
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

    def _embed_as_child(self, code: str, reply: Connection) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # The hub's client logs each retry.
        try:
            self.embed(code)
            reply.send("")
        except Exception as error:
            reply.send(str(error))

    def embed_within(self, code: str, seconds: float) -> torch.Tensor:
        """In a child, so that a stalled download can be ended and the model's memory goes back."""
        failure = ""
        if self.cached(digest(code)) is None:
            forking = multiprocessing.get_context("fork")  # torch is imported already.
            replies, reply = forking.Pipe(duplex=False)
            child = forking.Process(target=self._embed_as_child, args=(code, reply))
            child.start()
            try:
                late = f"the encoder {self.name} did not load within {seconds:.0f} s"
                failure = replies.recv() if replies.poll(seconds) else late
            finally:
                child.kill()
                child.join()
        embedding = self.cached(digest(code))
        if embedding is None:
            raise EncoderError(failure)
        return embedding
