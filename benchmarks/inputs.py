"""Seeded inputs for the benchmark programs."""

import json
from pathlib import Path

import numpy as np


def prose(path: Path, megabytes: float, seed: int) -> None:
    """Words with Zipf frequencies, which compress about as well as English."""
    random = np.random.default_rng(seed)
    letters = list("eeettaaooiinnsshrdlcumwfgypbvk")
    words = np.array(["".join(random.choice(letters, random.integers(2, 11))) for _ in range(9000)])
    picked = words[random.zipf(1.15, int(megabytes * 150_000)) % len(words)]
    path.write_text("\n".join(" ".join(picked[i : i + 11]) for i in range(0, len(picked), 11)))


def events(path: Path, megabytes: float, seed: int) -> None:
    """JSON lines."""
    random = np.random.default_rng(seed)
    kinds = ["view", "click", "search", "buy", "leave"]
    rows = random.integers(0, 1 << 20, (int(megabytes * 11_500), 3)).tolist()
    lines = (
        {
            "id": n,
            "user": f"u{a % 5000}",
            "kind": kinds[b % 5],
            "cents": c % 9000,
            "tags": [a % 7, b % 9],
        }
        for n, (a, b, c) in enumerate(rows)
    )
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def records(path: Path, megabytes: float, seed: int) -> None:
    """One JSON array."""
    events(path, megabytes, seed)
    path.write_text("[" + ",".join(path.read_text().splitlines()) + "]")


def phrases(path: Path, megabytes: float, seed: int) -> None:
    """Indented JSON of long strings."""
    prose(path, megabytes, seed)
    path.write_text(json.dumps(path.read_text().splitlines(), indent=2))
