"""Loads a pretrained policy, and embeds this program for it."""

from pathlib import Path
from typing import NamedTuple

import torch
from platformdirs import user_cache_path

from wt_build.search.checkpoint import load_policy
from wt_build.search.encoder import Encoder, EncoderError
from wt_build.search.policy import Policy

# Only a first download comes near this.
_MOST_OF_BUDGET, _LEAST_SECONDS = 0.1, 6.0


class WarmStart(NamedTuple):
    policy: Policy
    embedding: torch.Tensor | None = None
    note: str = ""


def warm_start(checkpoint: Path, code: str, budget: float, cache: Path | None = None) -> WarmStart:
    torch.set_num_threads(1)  # A pool of threads would not survive the encoder's fork.
    policy, header = load_policy(checkpoint)
    if not header.encoder or not code:
        return WarmStart(policy)
    encoder = Encoder(header.encoder, cache or user_cache_path("warmtuner") / "embeddings")
    try:
        embedding = encoder.embed_within(code, max(_LEAST_SECONDS, _MOST_OF_BUDGET * budget))
        if embedding.shape != policy.code_scale[0].shape:
            raise EncoderError(f"the encoder {header.encoder} is not the one it was trained with")
    except EncoderError as error:
        note = f"The search started from the program-independent part of the policy: {error}"
        return WarmStart(policy, None, note.rstrip(".") + ".")
    return WarmStart(policy, embedding)
