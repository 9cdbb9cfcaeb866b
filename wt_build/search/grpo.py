"""Samples candidates near the leader, and refines the policy from their speedups by GRPO.

A sample redraws one scope and keeps the leader's choices elsewhere, so a trial compiles one unit.
"""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import torch

from wt_build.decisions import Candidate, Decision, from_choices, made_at
from wt_build.search.context import embed_source
from wt_build.search.policy import UNSET, Policy
from wt_build.search.space import Space
from wt_build.shim.options import all_options

GROUP_SIZE = 8
FAILURE_REWARD = -1.0
_NEVER = -1e4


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
    changes_per_sample: float = 4.0


class Sample(NamedTuple):
    scope: str
    candidate: Candidate


class Learner:
    def __init__(
        self,
        space: Space,
        sources: dict[str, bytes],
        seed: int,
        settings: Hyperparameters = Hyperparameters(),
    ) -> None:
        # Idle worker threads would spin while the workload is timed.
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        self._space = space
        self._settings = settings
        self._options = {name: o for name, o in all_options().items() if o.weight}
        self._policy = Policy({name: option.values for name, option in self._options.items()})
        self._scopes = list(space.shares)
        embed = cache(embed_source)
        self._contexts = torch.stack([embed(sources[scope]) for scope in self._scopes])
        references = [self._policy.indices(space.defaults(scope, {})) for scope in self._scopes]
        self._references = torch.stack(references)
        self._idle: Counter[Decision] = Counter()

    def note_no_effect(self, centre: Candidate, sample: Sample) -> None:
        """These choices left the code as it was, so they are rarely worth a compile again."""
        self._idle.update(sample.candidate - centre)

    def _prior(self, centre: Candidate, scope: str) -> torch.Tensor:
        """Log probabilities that keep the centre's value of all but a few options."""
        moves, current = self._space.moves(centre, scope), made_at(centre, scope)
        weights = {
            (name, value): self._options[name].weight
            / len(values)
            * 0.05 ** self._idle[Decision(scope, name, value)]
            for name, values in moves.items()
            for value in values
        }
        scale = self._settings.changes_per_sample / (sum(weights.values()) or 1)
        rows = []
        for name, columns in self._policy.columns.items():
            kept = current.get(name, UNSET)
            odds = {v: scale * weights[name, v] for v in moves.get(name, ())}
            if name in moves:
                odds[UNSET] = 0.05
            row = [math.log(min(odds[v], 1) + 1e-9) if v in odds else _NEVER for v in columns]
            row[columns.index(kept)] = 0.0
            rows.append(row + [_NEVER] * (self._policy.shape[1] - len(row)))
        return torch.tensor(rows)

    def _log_probabilities(self, priors: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = priors + self._policy(self._contexts, self._references)
        return logits.log_softmax(dim=-1)

    def _priors(self, centre: Candidate) -> torch.Tensor:
        return torch.stack([self._prior(centre, scope) for scope in self._scopes])

    @torch.no_grad()
    def sample_group(self, centre: Candidate, tried: set[Candidate]) -> list[Sample]:
        """Up to GROUP_SIZE new candidates. Scopes are drawn by their share of the run time."""
        probabilities = self._log_probabilities(self._priors(centre)).exp()
        shares = torch.tensor([self._space.shares[scope] for scope in self._scopes])
        group: dict[Candidate, Sample] = {}
        for row in torch.multinomial(shares, 20 * GROUP_SIZE, replacement=True).tolist():
            scope = self._scopes[row]
            drawn = torch.multinomial(probabilities[row], 1).flatten().tolist()
            choices = zip(self._policy.columns.items(), drawn, strict=True)
            chosen = {name: columns[column] for (name, columns), column in choices if column}
            kept = {d for d in centre if d.scope != scope or d.option not in self._options}
            candidate = from_choices(scope, chosen) | kept
            if candidate != centre and candidate not in tried:
                group.setdefault(candidate, Sample(scope, candidate))
            if len(group) == GROUP_SIZE:
                break
        return list(group.values())

    def update(self, centre: Candidate, samples: list[Sample], rewards: list[float]) -> None:
        """A reward is the speedup over the baseline, or FAILURE_REWARD."""
        if len(samples) < 2:
            return
        settings, priors = self._settings, self._priors(centre)
        scores = torch.tensor(rewards, dtype=torch.float64)
        advantages = ((scores - scores.mean()) / (scores.std() + 1e-8)).float()
        rows = torch.tensor([self._scopes.index(sample.scope) for sample in samples])
        taken = torch.stack([self._policy.indices(made_at(c, scope)) for scope, c in samples])
        sampled_with = None
        for _ in range(settings.epochs):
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
