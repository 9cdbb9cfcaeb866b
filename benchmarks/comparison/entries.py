"""What each contender hands in."""

from collections.abc import Iterable

import msgspec

from wt_build.core.decisions import Decision

OWN_SPACE_PEERS = ("random", "grouptuner", "opentuner")
PEER_IN_OUR_SPACE = "opentuner-our-space"
PEERS = (*OWN_SPACE_PEERS, PEER_IN_OUR_SPACE)
# By their --cpu.
OURS = {"warmtuner": "portable", "warmtuner-native": "native"}


class Choice(msgspec.Struct, frozen=True, omit_defaults=True):
    """`flags` follow the project's own on every unit. `decisions` are in WarmTuner's space."""

    flags: str = ""
    decisions: tuple[Decision, ...] = ()

    @classmethod
    def of(cls, decisions: Iterable[Decision]) -> Choice:
        return cls(decisions=tuple(sorted(decisions)))


O3 = Choice("-O3")


class Entry(msgspec.Struct):
    """`leaders` has the best so far at each of `moments`. A peer's claim is over -O3, and ours
    is over the project's own build.
    """

    claimed: float
    trials: int
    wall: float
    leaders: dict[int, Choice]
    seconds: dict[str, float] = {}


def moments(budget: int) -> list[int]:
    return [budget // 6, budget // 3, budget]


def leaders_at_moments(
    first: Choice, changes: list[tuple[float, Choice]], budget: int
) -> dict[int, Choice]:
    *early, end = moments(budget)
    leaders = {m: [first, *(choice for at, choice in changes if at <= m)][-1] for m in early}
    return leaders | {end: changes[-1][1] if changes else first}
