"""Policies as safetensors. Each option's weights go by its name, so tables and compilers may
differ: an option that a checkpoint lacks starts untrained, and one that it has extra is ignored.
"""

from pathlib import Path

import msgspec
import torch
from safetensors.torch import load_file, save

from wt_build.core.errors import UserError
from wt_build.core.files import write_whole
from wt_build.core.options import all_options
from wt_build.pretrained.header import HEADER_KEY, Header, read_header
from wt_build.search.policy import WIDTH, Policy

_MAX_INPUTS = 16384


def _named(policy: Policy) -> dict[str, torch.Tensor]:
    """Views of all its weights."""
    state = policy.state_dict()
    head, summary = state.pop("head"), state.pop("summarise.weight").split(WIDTH, dim=1)
    by_value = {part: state.pop(part) for part in ("states", "anchors", "shared")}
    for row, (name, values) in enumerate(policy.columns.items()):
        state |= {f"option/{name}/head": head[row], f"option/{name}/summary": summary[row]}
        for column, value in enumerate(values):
            state |= {f"option/{name}={value}/{p}": t[row, column] for p, t in by_value.items()}
    return state


def save_policy(policy: Policy, header: Header, path: Path) -> None:
    tensors = {
        name: (view if name.endswith("_scale") else view.half()).cpu().contiguous()
        for name, view in _named(policy).items()
    }
    data = save(tensors, {HEADER_KEY: msgspec.json.encode(header).decode()})
    write_whole(str(path), data, str(path.parent))


@torch.no_grad()
def load_policy(path: Path) -> tuple[Policy, Header]:
    header, stored = read_header(path), load_file(path)
    damaged = f"the policy {path} is damaged, so train it again"
    code_size = stored.get("code_scale", torch.empty(0)).numel() // 2
    if code_size + len(header.facts) > _MAX_INPUTS:
        raise UserError(f"{damaged}: it has more than {_MAX_INPUTS} inputs.")
    policy = Policy(all_options(), code_size, header.facts)
    for name, view in _named(policy).items():
        if name not in stored and name.startswith("option/"):
            if not name.endswith("/anchors") or f"{name.partition('=')[0]}/head" in stored:
                view.zero_()
        elif name in stored and stored[name].shape == view.shape and stored[name].isfinite().all():
            view.copy_(stored[name])
        else:
            raise UserError(f"{damaged}: {name} is missing or malformed.")
    return policy, header
