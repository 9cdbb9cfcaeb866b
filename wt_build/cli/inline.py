"""`warmtuner inline`: harvest, train, evaluate, predict, export and install."""

import argparse
import contextlib
import json
import os
import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wt_build.core.errors import UserError, require_writable
from wt_build.core.files import write_whole
from wt_build.inline import views
from wt_build.inline.features import CONTRACTS, columns
from wt_build.inline.install import HOSTS, install

if TYPE_CHECKING:
    import polars as pl

    from wt_build.inline.compilations import Compilation
    from wt_build.inline.evaluation import Figures
    from wt_build.inline.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(required=True, metavar="STEP")

    def step(name: str, action: object, summary: str) -> argparse.ArgumentParser:
        added = steps.add_parser(name, help=summary, description=summary)
        added.set_defaults(step=action)
        return added

    harvest = step("harvest", _harvest, "turn a build into a table of labelled call sites")
    source = harvest.add_mutually_exclusive_group()
    source.add_argument("--build", metavar="CMD", help="run this build in a copy of the project")
    about = "compile what this database lists"
    source.add_argument("--compile-commands", type=Path, metavar="FILE", help=about)
    about = "read what `CC=wt-cc make` recorded (the default, from .warmtuner/records)"
    source.add_argument("--records", type=Path, metavar="DIR", help=about)
    harvest.add_argument("--clean", metavar="CMD", help="run this before --build")
    harvest.add_argument("--project", help="the project's name (default: this folder's)")
    _add_output(harvest, "DATA", ".parquet or .csv")

    train = step("train", _train, "fit a model, validated by leaving out each project in turn")
    train.add_argument("--contract", choices=CONTRACTS, default="all", help="default: all")
    train.add_argument("--no-validate", action="store_true", help="only fit the final model")
    _add_output(train, "MODEL", "default: %(default)s", Path("inline_model.cbm"))

    evaluate = step("evaluate", _evaluate, "score a model on labelled call sites")
    _add_model_choice(evaluate, "all").add_argument(
        "--ablation", action="store_true", help="train and validate each contract on DATA instead"
    )
    for command in (train, evaluate):
        command.add_argument("data", type=Path, nargs="+", metavar="DATA", help="harvested tables")
        command.add_argument("--seed", type=int, default=0, help="for training (default: 0)")

    predict = step("predict", _predict, "print each call in a C file with its probability")
    predict.add_argument("file", type=Path, metavar="FILE.c")
    for option, value in (("-I", "DIR"), ("-D", "NAME[=VALUE]")):
        predict.add_argument(option, action="append", default=[], metavar=value, help="as for cc")
    _add_model_choice(predict, "all")

    export = step("export", _export, "write a model as inline_predict.c and inline_predict.h")
    _add_model_choice(export, "tokens")
    _add_output(export, "DIR", "default: this folder", Path())
    about = "least probability to inline (default: the model's)"
    export.add_argument("--threshold", type=float, metavar="P", help=about)

    installing = step("install", _install, "add the inliner to TinyCC's or chibicc's source")
    installing.add_argument("host", choices=HOSTS)
    installing.add_argument("source", type=Path, metavar="SOURCE_DIR")

    for command in (harvest, train, evaluate, predict):
        command.add_argument("--json", action="store_true", help="print JSON")


def _add_output(parser: argparse.ArgumentParser, name: str, about: str, usual: Any = None) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, required=not usual, default=usual, metavar=name, help=about
    )


def _show(args: argparse.Namespace, result: object, lines: Iterable[str]) -> None:
    print(json.dumps(result) if args.json else "\n".join(lines))


def _add_model_choice(
    parser: argparse.ArgumentParser, default: str
) -> argparse._MutuallyExclusiveGroup:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--contract", choices=CONTRACTS, help=f"a shipped one (default: {default})")
    group.add_argument("--model", type=Path, metavar="FILE", help="a model from `train`")
    parser.set_defaults(default_contract=default)
    return group


def run(args: argparse.Namespace) -> int:
    args.step(args)
    return 0


def _chosen_model(args: argparse.Namespace) -> Model:
    from wt_build.inline.model import Model

    if args.model:
        return Model.load(args.model)
    return Model.shipped(args.contract or args.default_contract)


def _harvest(args: argparse.Namespace) -> None:
    from wt_build.inline.workers import start_workers

    require_writable(args.output)
    if args.clean and not args.build:
        raise UserError("--clean goes with --build.")
    # The workers load their modules while this process loads its own.
    with start_workers() as workers:
        from wt_build.inline.dataset import write_table
        from wt_build.inline.harvest import harvest

        with _compilations(args) as (compilations, root):
            result = harvest(compilations, workers, root, args.project or Path.cwd().name)
    write_table(result.table, args.output)
    summary = result.summary()
    _show(args, summary, views.harvest_lines(summary, args.output))


@contextlib.contextmanager
def _compilations(args: argparse.Namespace) -> Iterator[tuple[list[Compilation], Path]]:
    """What to harvest, and where its commands see the project."""
    from wt_build.build.recording import record_build
    from wt_build.build.records import load_records
    from wt_build.core.units import STATE_FOLDER
    from wt_build.inline.compilations import from_compile_commands, from_records
    from wt_build.sandbox.workspace import Workspace

    root, folder = Path.cwd(), args.records or Path(STATE_FOLDER, "records")
    if args.build:
        with Workspace(root, [args.build]) as workspace:
            records = record_build(workspace, args.build, harvest=True, clean=args.clean)
            yield from_records(records, workspace.run), workspace.view
    elif args.compile_commands:
        yield from_compile_commands(args.compile_commands), root
    elif records := load_records(folder):
        yield from_records(records), root
    elif not args.records and (database := Path("compile_commands.json")).exists():
        yield from_compile_commands(database), root
    else:
        raise UserError(
            f"{folder} holds no recorded compiles. Give --build CMD or --compile-commands FILE, or "
            "put `harvest = true` in warmtuner.toml and rebuild with CC=wt-cc."
        )


def _read(paths: list[Path], contracts: list[str]) -> pl.DataFrame:
    from wt_build.inline.dataset import read_tables
    from wt_build.inline.evaluation import RULE_COLUMNS

    return read_tables(paths, [name for each in contracts for name in columns(each)], RULE_COLUMNS)


def _validate(table: pl.DataFrame, contract: str, seed: int) -> Figures:
    import polars as pl

    from wt_build.inline.evaluation import catboost_learner, figures, held_out

    folds = []
    for fold in held_out(table, catboost_learner(contract, seed)):
        print(f"{contract}: held out {fold['project'][0]}", file=sys.stderr)
        folds.append(fold)
    return figures(pl.concat(folds))


def _train(args: argparse.Namespace) -> None:
    from wt_build.inline.model import fit, probability

    require_writable(args.output)
    table = _read(args.data, [args.contract])
    model = fit(table, args.contract, args.seed)
    model.save(args.output)
    can_validate = table["project"].n_unique() > 1
    if not (can_validate or args.no_validate):
        print("Not validated: that takes two or more projects.", file=sys.stderr)
    summary = {
        "model": str(args.output),
        "contract": args.contract,
        "sites": len(table),
        "threshold": float(probability(model.threshold)),
        "importance": model.importance(),
        "held_out": _validate(table, args.contract, args.seed)
        if can_validate and not args.no_validate
        else None,
    }
    _show(args, summary, views.training_lines(summary))


def _evaluate(args: argparse.Namespace) -> None:
    from wt_build.inline.evaluation import figures, predict, with_predictions
    from wt_build.inline.model import probability

    if args.ablation:
        table = _read(args.data, list(CONTRACTS))
        results = {contract: _validate(table, contract, args.seed) for contract in CONTRACTS}
        _show(args, results, views.figure_table("contract", results))
        return
    model = _chosen_model(args)
    table = _read(args.data, [model.contract])
    result = {"contract": model.contract, "threshold": float(probability(model.threshold))}
    result |= figures(with_predictions(table, predict(model, table)))
    _show(args, result, views.evaluation_lines(result))


def _predict(args: argparse.Namespace) -> None:
    from wt_build.inline.predict import predict_file

    try:
        compiler, options = (shlex.split(os.environ.get(name, "")) for name in ("CC", "CFLAGS"))
    except ValueError as error:
        raise UserError(f"cannot read CC or CFLAGS: {error}.") from error
    options += [f"-I{folder}" for folder in args.I] + [f"-D{macro}" for macro in args.D]
    predictions = predict_file(args.file, _chosen_model(args), compiler or ["cc"], options)
    if args.json:
        print(json.dumps([prediction._asdict() for prediction in predictions]))
    elif predictions:
        print("\n".join(prediction.as_diagnostic() for prediction in predictions))
    else:
        print(f"{args.file} has no direct calls.", file=sys.stderr)


def _export(args: argparse.Namespace) -> None:
    from wt_build.inline.export import render
    from wt_build.inline.model import score_of

    model = _chosen_model(args)
    if args.threshold is not None:
        model.threshold = score_of(args.threshold)
    rendered = render(model)
    args.output.mkdir(parents=True, exist_ok=True)
    for name, text in rendered.items():
        write_whole(str(args.output / name), text.encode())
        print(args.output / name)


def _install(args: argparse.Namespace) -> None:
    if written := install(args.host, args.source):
        print("\n".join(map(str, written)))
        advice = f"Build as usual (`{HOSTS[args.host].build}`), then compile with -finline-predict."
    else:
        advice = f"{args.source} already has the inliner."
    print(advice, file=sys.stderr)
