"""Loads a pretrained policy, and embeds this program for it."""

import contextlib
from pathlib import Path

from platformdirs import user_cache_path

from wt_build.pretrained.checkpoint import load_policy
from wt_build.pretrained.encoder import BackgroundEncoder, Encoder, EncoderError
from wt_build.pretrained.header import read_header
from wt_build.search.policy import WarmStart

# Only a first download comes near this.
_MOST_OF_BUDGET, _LEAST_SECONDS = 0.1, 6.0


class WarmingUp:
    """Made as early as nothing is being timed, and closed before anything is."""

    def __init__(self, checkpoint: Path | None, cache: Path | None = None) -> None:
        self._checkpoint = checkpoint
        self._name = read_header(checkpoint).encoder if checkpoint else ""
        encoder = Encoder(self._name, cache or user_cache_path("warmtuner") / "embeddings")
        self._encoder = BackgroundEncoder(encoder) if self._name else None

    def finish(self, code: str, budget: float) -> WarmStart | None:
        if not self._checkpoint:
            return None
        with contextlib.closing(self):
            policy, _ = load_policy(self._checkpoint)
            if not self._encoder or not code:
                return WarmStart(policy)
            try:
                embedding = self._encoder.embed(code, max(_LEAST_SECONDS, _MOST_OF_BUDGET * budget))
                if embedding.shape != policy.code_scale[0].shape:
                    raise EncoderError(f"{self._name} is not the encoder that it was trained with")
            except EncoderError as error:
                note = f"The search started from the policy's program-independent part: {error}"
                return WarmStart(policy, None, note.rstrip(".") + ".")
            return WarmStart(policy, embedding)

    def close(self) -> None:
        if self._encoder:
            self._encoder.close()
