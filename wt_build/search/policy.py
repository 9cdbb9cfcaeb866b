"""The paper's policy network, extended from on/off flags to many-valued options.

The code's embedding, the compiler's facts and the options' values under the project's own flags go
through an MLP that gives each option a vector. Its dot product with an anchor for each value is
that value's logit, on top of one that all programs share. One network serves every scope.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import nn

from wt_build.core.options import Option
from wt_build.search.space import UNSET

WIDTH, _STATE_SIZE, _HIDDEN_SIZE = 16, 128, 512
# What is asked: which change to the incumbent pays, or which recipe is best.
MOVE, RECIPE = 0, 1


class Question(NamedTuple):
    """Without an embedding, or a fact, the program is taken for the average one."""

    stage: int
    embedding: torch.Tensor | None
    facts: dict[str, float]
    defaults: dict[str, str]


class Inputs(NamedTuple):
    stages: torch.Tensor
    code: torch.Tensor
    facts: torch.Tensor
    reference: torch.Tensor


class Policy(nn.Module):
    # The mean and the spread of each input over the programs that it was trained on.
    code_scale: torch.Tensor
    fact_scale: torch.Tensor

    def __init__(
        self, table: dict[str, Option], code_size: int = 0, facts: Sequence[str] = ()
    ) -> None:
        """Column 0 of each option is UNSET, and its values follow."""
        super().__init__()
        self.columns = {n: [UNSET, *o.values] for n, o in table.items() if o.values != ["*"]}
        self.facts = list(facts)
        self.shape = options, columns = len(self.columns), max(map(len, self.columns.values()))
        for name, size in (("code_scale", code_size), ("fact_scale", len(facts))):
            self.register_buffer(name, torch.stack([torch.zeros(size), torch.ones(size)]))
        self.states = nn.Parameter(torch.randn(options, columns, WIDTH))
        self.summarise = nn.Linear(options * WIDTH, _STATE_SIZE)
        self.trunk = nn.Sequential(
            nn.Linear(1 + code_size + len(facts) + _STATE_SIZE, _HIDDEN_SIZE),
            nn.LayerNorm(_HIDDEN_SIZE),
            nn.ReLU(),
            nn.Linear(_HIDDEN_SIZE, 256),
            nn.LayerNorm(256),
            nn.ReLU(),
        )
        # An untrained policy adds nothing to the prior.
        self.head = nn.Parameter(torch.zeros(options, WIDTH, 256))
        self.shared = nn.Parameter(torch.zeros(options, columns, 2))
        # Orthogonal, so that learning about one value says nothing about the others.
        anchors = torch.linalg.qr(torch.randn(options, WIDTH, WIDTH)).Q[:, :columns]
        self.anchors = nn.Parameter(anchors.contiguous())

    def indices(self, choices: dict[str, str]) -> torch.Tensor:
        chosen = ((choices.get(name), listed) for name, listed in self.columns.items())
        return torch.tensor([listed.index(v) if v in listed else 0 for v, listed in chosen])

    def table(self, figures: dict[tuple[str, str], float]) -> torch.Tensor:
        """[options, values], with 0 for what `figures` lacks."""
        rows = (
            [figures.get((name, v), 0.0) for v in values] for name, values in self.columns.items()
        )
        return torch.tensor([row + [0.0] * (self.shape[1] - len(row)) for row in rows])

    def inputs(self, questions: Sequence[Question]) -> Inputs:
        mean = self.code_scale[0]
        code = [mean if q.embedding is None or not len(mean) else q.embedding for q in questions]
        usual = dict(zip(self.facts, self.fact_scale[0].tolist(), strict=True))
        facts = torch.tensor([[q.facts.get(n, x) for n, x in usual.items()] for q in questions])
        return Inputs(
            torch.tensor([question.stage for question in questions]),
            (torch.stack(code) - mean) / self.code_scale[1],
            ((facts - self.fact_scale[0]) / self.fact_scale[1]).clamp(-3, 3),
            torch.stack([self.indices(question.defaults) for question in questions]),
        )

    def forward(self, inputs: Inputs) -> torch.Tensor:
        """Logits [questions, options, values]."""
        states = self.states[torch.arange(self.shape[0]), inputs.reference]
        summary = self.summarise(states.flatten(1)).relu()
        stage = 4.0 * inputs.stages[:, None]
        hidden = self.trunk(torch.cat([stage, inputs.code, inputs.facts, summary], dim=1))
        vectors = torch.einsum("qh,owh->qow", hidden, self.head)
        particular = torch.einsum("qow,ovw->qov", vectors, self.anchors)
        return self.shared.permute(2, 0, 1)[inputs.stages] + particular


class WarmStart(NamedTuple):
    policy: Policy
    embedding: torch.Tensor | None = None
    note: str = ""
