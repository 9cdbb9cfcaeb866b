"""`warmtuner policy`."""

import argparse
import contextlib
import json
import os
import sys
from pathlib import Path

from wt_build.core.errors import UserError

_INFLUENCE_ROWS = 20


def _seconds(text: str) -> float:
    from wt_build.settings import seconds_in

    try:
        return seconds_in(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    collect = actions.add_parser("collect", help="measure records on workloads; resumes")
    train = actions.add_parser("train", help="pretrain a policy from records")
    evaluate = actions.add_parser("evaluate", help="run the ablations on held-out workloads")
    for action, step in ((collect, _collect), (train, _train), (evaluate, _evaluate)):
        action.set_defaults(step=step)
    for action in (collect, evaluate):
        action.add_argument("workloads", type=Path, help="holds folders with a warmtuner.toml")
    for action in (collect, train):
        action.add_argument("--records", type=Path, default=Path("records"), metavar="DIR")
        action.add_argument("--seed", type=int, default=0, metavar="N")

    add = collect.add_argument
    add("--count", type=_count, default=15000, metavar="N", help="records in all (default: 15000)")
    add("--batch-time", type=_seconds, default="40s", metavar="TIME", help="for a workload's turn")
    add("--scheduler", metavar="ADDRESS", help="of a dask.distributed cluster")

    add = train.add_argument
    add("-o", "--output", type=Path, default=Path("policy.safetensors"), metavar="FILE")
    add("--encoder", metavar="NAME|DIR|none", help="any transformers encoder (default: none)")
    add("--hold-out", action="append", default=[], metavar="PROJECT", help="leave it out")

    add = evaluate.add_argument
    add("--policy", default="shipped", metavar="FILE", help="(default: the shipped one)")
    add("--records", type=Path, metavar="DIR", help="for retrained variants and flag influence")
    add("--variant", action="append", metavar="NAME", help="only these (default: all)")
    add("--only", action="append", metavar="WORKLOAD", help="only these (default: all)")
    add("--budget", type=_seconds, default="30s", metavar="TIME", help="of a run (default: 30s)")
    add("--seeds", type=_count, default=3, metavar="N", help="(default: 3)")
    add("--results", type=Path, default=Path("evaluation"), metavar="DIR", help="to resume from")
    add("--json", action="store_true", help="print the tables as one JSON object")


def run(args: argparse.Namespace) -> int:
    return int(args.step(args))


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _require_known(kind: str, named: list[str], known: list[str]) -> None:
    for name in sorted(set(named).difference(known)):
        raise UserError(f"there is no {kind} {name!r}. Choose from {', '.join(known)}.")


def _collect(args: argparse.Namespace) -> int:
    from wt_build.learn.collecting import collect
    from wt_build.learn.records import RecordFolder
    from wt_build.learn.sampling import Job
    from wt_build.learn.workloads import find_workloads
    from wt_build.pipeline.search.cluster import connected

    workloads, store = find_workloads(args.workloads), RecordFolder(args.records)
    template = Job("", 0, args.batch_time, args.seed)
    with connected(args.scheduler) if args.scheduler else contextlib.nullcontext() as client:
        failed = collect(workloads, store, args.count, template, client, _say)
    batches = store.batches()
    total, names = sum(len(b.records) for b in batches), {batch.workload for batch in batches}
    print(f"{total} records of {len(names)} workloads are in {args.records}.")
    if failed:
        raise UserError(f"these were left out, for the reasons above: {', '.join(failed)}.")
    return 0


def _train(args: argparse.Namespace) -> int:
    from wt_build.learn.pretraining import Training, pretrain
    from wt_build.learn.records import RecordFolder, group_by_project, project_of
    from wt_build.pretrained.checkpoint import save_policy
    from wt_build.pretrained.header import NONE

    store, encoder = RecordFolder(args.records), args.encoder or NONE
    encoder = os.path.abspath(encoder) if os.path.isdir(encoder) else encoder
    batches = store.batches()
    _require_known("project", args.hold_out, sorted({project_of(b.workload) for b in batches}))
    kept = [
        batch
        for members in group_by_project(batches).values()
        if not any(project_of(batch.workload) in args.hold_out for batch in members)
        for batch in members
    ]
    training = Training("" if encoder.lower() == NONE else encoder, seed=args.seed)
    policy, header = pretrain(kept, store, training)
    args.output.parent.mkdir(parents=True, exist_ok=True)
    save_policy(policy, header, args.output)
    print(
        f"Trained on {header.records} records of {len(header.projects)} projects. "
        f"Use it with `warmtuner tune --policy {args.output}`."
    )
    return 0


def _evaluate(args: argparse.Namespace) -> int:
    from wt_build.learn import tables
    from wt_build.learn.ablations import RETRAINED, VARIANTS, Evaluation
    from wt_build.learn.records import RecordFolder
    from wt_build.learn.workloads import find_workloads
    from wt_build.pretrained.header import locate
    from wt_build.report.markdown import table

    if not (checkpoint := locate(args.policy, Path.cwd())):
        raise UserError("give --policy a trained one. The no-pretraining variant is the other.")
    workloads, store = find_workloads(args.workloads), args.records and RecordFolder(args.records)
    _require_known("workload", args.only or [], list(workloads))
    _require_known("variant", args.variant or [], list(VARIANTS))
    if not store and not args.variant:
        _say(f"Without --records, these are left out: {', '.join(RETRAINED)}, and flag influence.")
    variants = args.variant or [name for name in VARIANTS if store or name not in RETRAINED]
    chosen = {name: workloads[name] for name in args.only or workloads}
    evaluation = Evaluation(checkpoint, store, args.budget, args.results)
    outcomes = evaluation.run(chosen, list(dict.fromkeys(variants)), args.seeds, _say)
    found = {
        "variants": tables.variant_rows(outcomes),
        "warm_start": tables.warm_start_rows(outcomes),
        "influence": tables.influence_rows(store.batches()) if store else [],
    }
    shown = found | {"influence": found["influence"][:_INFLUENCE_ROWS]}
    print(json.dumps(found) if args.json else "\n\n".join(table(r) for r in shown.values() if r))
    return 0
