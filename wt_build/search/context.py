"""What the policy is told about the code in a scope."""

import re
import zlib
from collections import Counter

import torch

CONTEXT_SIZE = 768
_TOKEN = re.compile(rb"[A-Za-z_]\w*|[-+*/%&|^<>=!]+|[\[\](){}?]")


def embed_source(source: bytes) -> torch.Tensor:
    """Token counts, hashed into a unit vector of the size of the paper's code embedding."""
    counts = [0.0] * CONTEXT_SIZE
    for token, count in Counter(_TOKEN.findall(source)).items():
        counts[zlib.crc32(token) % CONTEXT_SIZE] += count
    return torch.nn.functional.normalize(torch.tensor(counts).log1p(), dim=0)
