"""Predicts inlining for the calls in one C file."""

import re
from pathlib import Path
from typing import NamedTuple

from wt_build.core.call import Call
from wt_build.core.errors import UserError
from wt_build.inline.compilations import ONLY_C, is_cxx, run_in_place
from wt_build.inline.extraction import feature_matrix
from wt_build.inline.features import NAMES, columns
from wt_build.inline.model import Model, probability
from wt_build.inline.sites import Linkage, Site, find_sites
from wt_build.inline.unit import UnreadableCode, read_marker, skim


class Prediction(NamedTuple):
    file: str
    line: int
    column: int
    caller: str
    callee: str
    body_visible: bool
    # Both are None where `problem` says why the call has no features.
    probability: float | None
    inline: bool | None
    problem: str | None

    def as_diagnostic(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}"
        call = f"'{self.callee}' into '{self.caller}'"
        if self.probability is None:
            return f"{place}: warning: no prediction for {call}: cannot read the {self.problem}"
        verdict = "would inline" if self.inline else "would not inline"
        hidden = "" if self.body_visible else ", body not visible"
        return f"{place}: remark: {verdict} {call} (probability {self.probability:.3f}{hidden})"


def predict_file(
    path: Path, model: Model, compiler: list[str], options: list[str]
) -> list[Prediction]:
    """`options` are the compiler's, such as -I, -D and -fPIC."""
    lines = path.read_text("utf-8-sig", "replace").split("\n")
    name = f"./{path}" if str(path).startswith(("-", "@")) else str(path)
    if is_cxx(compiler[-1], Call([*options, name], ".")):
        raise UserError(f"{path} is compiled as {ONLY_C}.")
    command = [*compiler, "-O2", "-w", *options]
    # Only the functions needed are parsed here, so the compiler judges the file as a whole.
    for mode in ("-fsyntax-only", "-E"):
        result = run_in_place([*command, mode, "-x", "c", name], ".", {})
        if not result.ok:
            if run_in_place([*command, "-fsyntax-only", "-x", "c++", name], ".", {}).ok:
                raise UserError(f"{path} is {ONLY_C}.")
            first = "".join(f"\n  | {line[:300]}" for line in result.stderr.splitlines()[:6])
            raise UserError(f"cannot parse {path} as C. Does it need -I, -D or CFLAGS?{first}")
    try:
        unit = skim(result.stdout.decode(errors="replace"))
    except UnreadableCode as error:
        raise UserError(f"cannot parse {path}: {error}.") from error
    # After a #line directive, the file's own code goes by another name.
    markers = re.findall(r'^\s*#\s*(?:line\s+)?\d+\s+(".*")', "\n".join(lines), re.MULTILINE)
    own = {name, *(read_marker(f"# 1 {quoted}")[0] for quoted in markers)}
    sites = [s for s in find_sites(unit, Linkage.from_options(options), own) if s.file in own]
    if not sites:
        return []
    wanted = [NAMES.index(column) for column in columns(model.contract)]
    scores = model.scores(feature_matrix([site.context for site in sites])[:, wanted])
    return [
        Prediction(
            *(site.file, site.line, column, site.caller, site.callee),
            body_visible=site.callee in unit.definitions,
            probability=float(probability(score)) if site.context else None,
            inline=bool(score >= model.threshold) if site.context else None,
            problem=site.problem or None,
        )
        for site, column, score in zip(sites, _columns(sites, lines), scores, strict=True)
    ]


def _columns(sites: list[Site], lines: list[str]) -> list[int]:
    """Where each callee is spelled on its line; for a call from a macro, where the line starts."""
    found = []
    resume: dict[tuple[int, str], int] = {}
    for site in sites:
        text = lines[site.line - 1] if 0 < site.line <= len(lines) else ""
        spelling = re.compile(rf"\b{re.escape(site.callee)}\b(?=[\s)]*(\(|$))")
        match = spelling.search(text, resume.get((site.line, site.callee), 0))
        resume[site.line, site.callee] = match.end() if match else len(text)
        found.append(1 + (match.start() if match else len(text) - len(text.lstrip())))
    return found
