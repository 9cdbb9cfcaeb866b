"""Supervised pretraining: binary cross-entropy for each choice, on what the records show."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import softplus

from wt_build.core.errors import UserError
from wt_build.core.options import all_options
from wt_build.learn.examples import Example, Weighting, examples_of
from wt_build.learn.records import Batch, RecordFolder, project_of
from wt_build.pretrained.encoder import Encoder
from wt_build.pretrained.header import Header
from wt_build.search.policy import Inputs, Policy

_BATCH_SIZE = 64
# With many examples, fewer epochs make as many steps.
_MOST_STEPS = 360
# The embedding's length, beside facts of spread 1.
_CODE_LENGTH = 2.0
# Of 256 normalised values, half of them cut off by the ReLU.
_HIDDEN_LENGTH = 128**0.5


@dataclass(frozen=True)
class Training:
    """The optimiser is the paper's. The rest keeps a few dozen programs from being memorised."""

    encoder: str = ""
    samplers: tuple[str, ...] = ("near", "tuner")
    weighting: Weighting = "credit"
    epochs: int = 60
    seed: int = 0
    # How far logits may stray from 0: those that all programs share, and a single program's.
    common_spread: float = 1.5
    particular_spread: float = 0.3
    input_noise: float = 0.7


def embedding_of(batch: Batch, folder: RecordFolder, name: str) -> torch.Tensor | None:
    if not name:
        return None
    encoder = Encoder(name, folder.embeddings)
    if (cached := encoder.cached(batch.code_digest)) is not None:
        return cached
    if (code := folder.code(batch.code_digest)) is None:
        raise UserError(
            f"{folder.path} has neither an embedding of {batch.workload} by {name} nor its hot "
            "code. Run `warmtuner policy collect` on the same workloads to restore the code."
        )
    return encoder.embed(code)


def gather_examples(
    batches: list[Batch], folder: RecordFolder, training: Training
) -> list[Example]:
    by_workload = defaultdict(list)
    for batch in batches:
        by_workload[batch.workload, batch.compiler, batch.cpu, *batch.sources].append(batch)
    examples: list[Example] = []
    for alike in by_workload.values():
        embedding = embedding_of(alike[0], folder, training.encoder)
        examples += examples_of(alike, embedding, list(training.samplers), training.weighting)
    return examples


def _untrained(examples: list[Example]) -> Policy:
    questions = [example.question for example in examples]
    names = sorted({name for q in questions for name in q.facts})
    code = [q.embedding for q in questions if q.embedding is not None]
    policy = Policy(all_options(), len(code[0]) if code else 0, names)
    if code:
        policy.code_scale[0] = mean = torch.stack(code).mean(dim=0)
        policy.code_scale[1] = (torch.stack(code) - mean).norm(dim=1).mean() / _CODE_LENGTH + 1e-3
    for column, name in enumerate(names):
        values = torch.tensor([q.facts[name] for q in questions if name in q.facts])
        policy.fact_scale[:, column] = torch.stack([values.mean(), values.std(correction=0) + 0.01])
    return policy


def _blurred(inputs: Inputs, rows: torch.Tensor, noise: float) -> Inputs:
    """Half the rows lose their embedding, so that the policy also works without the encoder."""
    stages, code, facts, reference = (tensor[rows] for tensor in inputs)
    other = inputs.code[torch.randint_like(rows, len(inputs.code))]
    code = code + noise * other * torch.randn(len(rows), 1, device=rows.device)
    code = code * (torch.rand(len(rows), 1, device=rows.device) < 0.5)
    return Inputs(stages, code, facts + noise * torch.randn_like(facts), reference)


def fit(examples: list[Example], training: Training) -> Policy:
    if not any(any(example.pro.values()) for example in examples):
        raise UserError("none of these records shows a gain to learn from. Collect more.")
    torch.set_num_threads(1)  # The network is too small to gain from more.
    torch.manual_seed(training.seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    policy = _untrained(examples)
    inputs = Inputs(*(t.to(device) for t in policy.inputs([e.question for e in examples])))
    pro, contra, prior = (
        torch.stack([policy.table(figures) for figures in part]).to(device)
        for part in zip(*((x.pro, x.contra, x.prior) for x in examples), strict=True)
    )
    offsets = (prior + 1e-9).log()
    policy.to(device)
    network = [parameter for parameter in policy.parameters() if parameter is not policy.shared]
    groups: list[dict[str, Any]] = [{"params": network}, {"params": [policy.shared], "lr": 0.1}]
    optimiser = torch.optim.AdamW(groups, lr=5e-4, weight_decay=1e-4, fused=True)
    steps = math.ceil(len(examples) / _BATCH_SIZE)
    epochs = min(training.epochs, math.ceil(_MOST_STEPS / steps))
    annealing = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs, 1e-5)
    for _ in range(epochs):
        order = torch.randperm(len(examples), device=device)
        for rows in order.chunk(steps):
            logits = policy(_blurred(inputs, rows, training.input_noise))
            odds = offsets[rows] + logits - logits[..., :1]
            surprise = (pro[rows] * softplus(-odds) + contra[rows] * softplus(odds)).sum()
            # A Gaussian prior, which counts for less the more programs there are.
            strays = (policy.shared / training.common_spread).square().sum()
            strays += (_HIDDEN_LENGTH * policy.head / training.particular_spread).square().sum()
            optimiser.zero_grad()
            torch.autograd.backward(surprise / len(rows) + strays / 2 / len(examples))
            torch.nn.utils.clip_grad_norm_(network, 1.0)
            optimiser.step()
        annealing.step()
    return policy.cpu()


def pretrain(
    batches: list[Batch], folder: RecordFolder, training: Training
) -> tuple[Policy, Header]:
    if not batches:
        raise UserError(f"there are no records in {folder.path}. Run `warmtuner policy collect`.")
    policy = fit(gather_examples(batches, folder, training), training)
    return policy, Header(
        training.encoder,
        policy.facts,
        sorted({project_of(batch.workload) for batch in batches}),
        sorted({source for batch in batches for source in batch.sources}),
        sum(record.sampler in training.samplers for batch in batches for record in batch.records),
    )
