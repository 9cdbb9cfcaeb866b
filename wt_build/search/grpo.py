"""Samples candidates near the incumbent, and refines the policy from their speedups by GRPO.

A sample redraws one scope and keeps the incumbent's other choices, so a trial compiles one unit.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch

from wt_build.constants import (
    ODDS_OF_RETRAINING,
    ODDS_OF_UNSETTING,
    SCREENING_CROWD,
)
from wt_build.core.decisions import (
    PROGRAM,
    Candidate,
    Decision,
    from_choices,
    in_force,
    is_trained,
    made_at,
    options_with,
)
from wt_build.search.context import facts_for
from wt_build.search.policy import MOVE, RECIPE, Policy, Question, WarmStart
from wt_build.search.recipes import UNTRAINED_ODDS, Odds
from wt_build.search.space import UNSET, Space

FAILURE_REWARD = -1.0
_NEVER = -1e4
# A reward counts as at most this many median deviations below its group's median.
_WORST_DEVIATIONS, _LEAST_DEVIATION = 3.0, 0.002


@dataclass(frozen=True)
class Hyperparameters:
    """Clipping, entropy bonus and gradient cap are the paper's. Its step size would move nothing
    in a dozen updates, and Adam would move options that no trial touched as far as the rest.
    """

    step_size: float = 0.3
    epochs: int = 2
    clip: float = 0.2
    entropy_bonus: float = 0.02
    gradient_cap: float = 0.5
    # Untrained. Pretraining raises the odds of choices that seldom do harm.
    changes_per_sample: float = 4.0
    group_size: int = 8
    # The other two are there to be compared with.
    algorithm: Literal["grpo", "ppo", "reinforce"] = "grpo"


class Sample(NamedTuple):
    scope: str
    candidate: Candidate


def _bounded(rewards: torch.Tensor) -> torch.Tensor:
    """Or one failure would swamp the differences of a few percent among the others."""
    if not len(sound := rewards[rewards != FAILURE_REWARD]):
        return rewards
    deviation = (sound - sound.median()).abs().median().clamp(min=_LEAST_DEVIATION)
    return rewards.clamp(min=sound.median() - _WORST_DEVIATIONS * deviation)


class Learner:
    def __init__(
        self,
        space: Space,
        facts: dict[str, dict[str, float]],
        seed: int,
        warm: WarmStart | None = None,
        settings: Hyperparameters = Hyperparameters(),
    ) -> None:
        # Idle worker threads would spin while the workload is timed.
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        self._space = space
        self._settings = settings
        self._options = {name: o for name, o in space.options.items() if o.weight}
        self._policy = policy = warm.policy if warm else Policy(space.options)
        self._scopes = list(space.shares)

        def question(stage: int, scope: str) -> Question:
            embedding = warm.embedding if warm else None
            return Question(stage, embedding, facts_for(facts, scope), space.defaults(scope, {}))

        self._inputs = policy.inputs([question(MOVE, scope) for scope in self._scopes])
        self._for_recipes = policy.inputs([question(RECIPE, PROGRAM)])
        with torch.no_grad():
            logits = policy(self._inputs)
        self._pretrained = dict(zip(self._scopes, (logits - logits[..., :1]).tolist(), strict=True))
        self._critic = torch.ones(len(self._scopes))
        self._discounts: dict[Decision, float] = defaultdict(lambda: 1.0)

    @torch.no_grad()
    def recipe_odds(self) -> Odds:
        """How likely each value is to be in the best recipe. Empty if no recipe was learnt."""
        if not self._policy.shared[..., RECIPE].any():
            return {}
        rows = zip(self._policy.columns.items(), self._policy(self._for_recipes)[0], strict=True)
        return {
            name: dict(zip(values, logits[: len(values)].softmax(dim=0).tolist(), strict=True))
            for (name, values), logits in rows
            if name in UNTRAINED_ODDS
        }

    def _is_redrawn(self, option: str) -> bool:
        return option in self._options and option not in self._space.pinned

    @property
    def group_size(self) -> int:
        """Where there is screening, its groups take turns with the others."""
        return self._settings.group_size // (2 if self._space.screened else 1)

    def discount(self, choices: Iterable[Decision], odds: float) -> None:
        """From now on, each is drawn that much less often."""
        for choice in choices:
            self._discounts[choice] *= odds

    def _prior(self, centre: Candidate, scope: str, is_screened: bool) -> torch.Tensor:
        """Log probabilities that keep the centre's value of all but a few options."""
        moves, current = self._space.moves(centre, scope), made_at(centre, scope)
        changes = self._settings.changes_per_sample * (SCREENING_CROWD if is_screened else 1)
        if scope in self._space.screened:
            moves = {n: v for n, v in moves.items() if (n in options_with("shifts")) != is_screened}
        costly = options_with("counted") if is_trained(in_force(centre, scope)) else ()
        weights = {
            (name, value): self._options[name].weight
            / len(values)
            * (ODDS_OF_RETRAINING if name in costly else 1)
            * self._discounts[Decision(scope, name, value)]
            for name, values in moves.items()
            for value in values
        }
        scale = changes / (sum(weights.values()) or 1)
        rows = []
        layout = zip(self._policy.columns.items(), self._pretrained[scope], strict=True)
        for (name, columns), pretrained in layout:
            odds = {v: min(scale * weights[name, v], 1) for v in moves.get(name, ())}
            if name in moves:
                odds[UNSET] = ODDS_OF_UNSETTING
            kept = current.get(name) if self._is_redrawn(name) else None
            kept = kept if kept in columns else UNSET
            # Pretraining's odds for adopting a value say nothing about giving it up again.
            odds[kept] = math.exp(-pretrained[columns.index(kept)])
            row = [math.log(odds[v] + 1e-9) if v in odds else _NEVER for v in columns]
            rows.append(row + [_NEVER] * (self._policy.shape[1] - len(row)))
        return torch.tensor(rows)

    def _log_probabilities(self, priors: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = priors + self._policy(self._inputs)
        return logits.log_softmax(dim=-1)

    def _priors(self, centre: Candidate, is_screened: bool) -> torch.Tensor:
        return torch.stack([self._prior(centre, scope, is_screened) for scope in self._scopes])

    def _redrawn(self, centre: Candidate, scope: str, probabilities: torch.Tensor) -> Candidate:
        drawn = torch.multinomial(probabilities, 1).flatten().tolist()
        choices = zip(self._policy.columns.items(), drawn, strict=True)
        chosen = {name: columns[column] for (name, columns), column in choices if column}
        kept = {d for d in centre if d.scope != scope or not self._is_redrawn(d.option)}
        return from_choices(scope, chosen) | kept

    @torch.no_grad()
    def sample_for_screening(self, centre: Candidate) -> list[dict[str, Candidate]]:
        """For each trial of a group, a sample at every scope that can be screened."""
        rows = zip(
            self._scopes, self._log_probabilities(self._priors(centre, True)).exp(), strict=True
        )
        screened = {scope: row for scope, row in rows if scope in self._space.screened}
        return [
            {scope: self._redrawn(centre, scope, row) for scope, row in screened.items()}
            for _ in range(self.group_size)
        ]

    @torch.no_grad()
    def sample_group(self, centre: Candidate, tried: set[Candidate]) -> list[Sample]:
        """Up to a group of new candidates."""
        probabilities = self._log_probabilities(self._priors(centre, False)).exp()
        odds = torch.tensor(self._space.odds_of_scopes(centre))
        group: dict[Candidate, Sample] = {}
        for row in torch.multinomial(odds, 20 * self.group_size, True).tolist():
            scope = self._scopes[row]
            candidate = self._redrawn(centre, scope, probabilities[row])
            if candidate != centre and candidate not in tried:
                group.setdefault(candidate, Sample(scope, candidate))
            if len(group) == self.group_size:
                break
        return list(group.values())

    def _advantages(self, rewards: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        if self._settings.algorithm == "reinforce":
            return rewards
        if self._settings.algorithm == "grpo":
            rewards = _bounded(rewards)
            return (rewards - rewards.mean()) / (rewards.std() + 1e-8)
        # A scope is all the state there is, so PPO's value model is a table.
        advantages = rewards - self._critic[rows]
        for row in set(rows.tolist()):
            self._critic[row] += 0.7 * advantages[rows == row].mean()
        return advantages / (advantages.square().mean().sqrt() + 1e-8)

    def update(
        self,
        centre: Candidate,
        samples: list[Sample],
        rewards: list[float],
        is_screened: bool = False,
    ) -> None:
        """A reward is a speedup, or FAILURE_REWARD."""
        if len(samples) < 2:
            return
        settings, priors = self._settings, self._priors(centre, is_screened)
        rows = torch.tensor([self._scopes.index(sample.scope) for sample in samples])
        advantages = self._advantages(torch.tensor(rewards, dtype=torch.float64), rows).float()
        made = (made_at(candidate, scope) for scope, candidate in samples)
        chosen = ({k: v for k, v in each.items() if self._is_redrawn(k)} for each in made)
        taken = torch.stack([self._policy.indices(choices) for choices in chosen])
        sampled_with = None
        for _ in range(1 if settings.algorithm == "reinforce" else settings.epochs):
            log_probabilities = self._log_probabilities(priors)[rows]
            likelihood = log_probabilities.gather(2, taken[..., None]).sum(dim=(1, 2))
            sampled_with = likelihood.detach() if sampled_with is None else sampled_with
            ratio = (likelihood - sampled_with).exp()
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            gain = torch.minimum(ratio * advantages, clipped * advantages).mean()
            entropy = -(log_probabilities.exp() * log_probabilities).sum(dim=(1, 2)).mean()
            self._descend(-gain - settings.entropy_bonus * entropy)

    def _descend(self, loss: torch.Tensor) -> None:
        # Plain SGD, since importing torch.optim alone takes 2% of a one-minute budget.
        parameters = list(self._policy.parameters())
        gradients = torch.autograd.grad(loss, parameters)
        norm = float(torch.stack([gradient.norm() for gradient in gradients]).norm())
        step = self._settings.step_size * min(1.0, self._settings.gradient_cap / (norm + 1e-6))
        with torch.no_grad():
            for parameter, gradient in zip(parameters, gradients, strict=True):
                parameter.sub_(step * gradient)
