"""The paper's policy network, extended from on/off flags to many-valued options.

The code's embedding and the options' values under the project's own flags go through an MLP that
gives each option a vector. Its dot product with an anchor for each value is that value's logit.
One network serves every scope.
"""

import torch
from torch import nn

from wt_build.search.context import CONTEXT_SIZE

_WIDTH, _STATE_SIZE = 16, 128
UNSET = ""


class Policy(nn.Module):
    def __init__(self, values: dict[str, list[str]]) -> None:
        """Column 0 of each option is UNSET, and its `values` follow."""
        super().__init__()
        self.columns = {name: [UNSET, *listed] for name, listed in values.items()}
        self.shape = options, columns = len(values), max(map(len, self.columns.values()))
        self.states = nn.Parameter(torch.randn(options, columns, _WIDTH))
        self.summarise = nn.Sequential(nn.Linear(options * _WIDTH, _STATE_SIZE), nn.ReLU())
        self.trunk = nn.Sequential(
            nn.Linear(CONTEXT_SIZE + _STATE_SIZE, 512),
            nn.LayerNorm(512),
            nn.ReLU(),
            nn.Linear(512, 256),
            nn.LayerNorm(256),
            nn.ReLU(),
        )
        self.head = nn.Linear(256, options * _WIDTH)
        # Orthogonal, so that learning about one value says nothing about the others.
        anchors = torch.linalg.qr(torch.randn(options, _WIDTH, _WIDTH)).Q[:, :columns]
        self.anchors = nn.Parameter(anchors.contiguous())
        # An untrained policy adds nothing to the prior.
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def indices(self, choices: dict[str, str]) -> torch.Tensor:
        chosen = ((choices.get(name), listed) for name, listed in self.columns.items())
        return torch.tensor([listed.index(v) if v in listed else 0 for v, listed in chosen])

    def forward(self, context: torch.Tensor, reference: torch.Tensor) -> torch.Tensor:
        """From [scopes, context] and [scopes, options] to logits [scopes, options, values]."""
        states = self.states[torch.arange(self.shape[0]), reference]
        hidden = self.trunk(torch.cat([context, self.summarise(states.flatten(1))], dim=1))
        vectors = self.head(hidden).view(-1, self.shape[0], _WIDTH)
        return torch.einsum("sow,ovw->sov", vectors, self.anchors)
