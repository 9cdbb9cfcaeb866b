"""What a release wrote opens, whole, in this one.

Each folder here was written by the commit that it is named after, and is never edited.
`expected.json` has what that commit read from it.
"""

import gzip
import json
import lzma
import shutil
import tomllib
from pathlib import Path

import msgspec
import pytest
from support import Project

from wt_build.core.profile import lock_text, read_profiles
from wt_build.inline.dataset import read_tables
from wt_build.inline.features import columns
from wt_build.inline.model import Model, matrix
from wt_build.learn.records import RecordFolder
from wt_build.pretrained.checkpoint import load_policy
from wt_build.search.policy import RECIPE, Question
from wt_build.settings import load_settings
from wt_build.toolchain.detection import identity

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_text())


def test_the_lock_loses_no_line(release):
    profiles = read_profiles(release / "project")
    written = (release / "project/warmtuner.lock").read_bytes()
    assert lock_text(profiles).splitlines()[2:] == written.splitlines()[2:]
    assert [profile.stale_parts(release / "project") for profile in profiles] == [[], []]


def test_the_profile_builds_with_its_pgo_data(release, tmp_path):
    project = Project(shutil.copytree(release / "project", tmp_path / "project"))
    if project.profile.compiler != identity("gcc"):
        pytest.skip(f"this profile is for {project.profile.compiler}")
    project.spy().run("WARMTUNER=strict CC=wt-cc make")
    compiles = [" ".join(call) for call in project.calls() if "-c" in call]
    assert ["-fprofile-use=" in line and "-flto" in line for line in compiles] == [True, True]
    assert "warmtuner-clones=work" in "".join(compiles)


def test_the_settings_keep_their_values(release):
    written = tomllib.loads((release / "project/warmtuner.toml").read_text())
    assert msgspec.structs.asdict(load_settings(release / "project")).items() >= written.items()


def test_the_checkpoint_gives_the_same_logits(release, expected, tmp_path):
    path = tmp_path / "policy"
    path.write_bytes(lzma.decompress((release / "policy.safetensors.xz").read_bytes()))
    policy, header = load_policy(path)
    logits = policy(policy.inputs([Question(RECIPE, None, {}, {})]))[0].tolist()
    rows = zip(policy.columns.items(), logits, strict=True)
    found = {f"{name}={v}": row[n] for (name, values), row in rows for n, v in enumerate(values)}
    assert {key: found[key] for key in expected["logits"]} == pytest.approx(
        expected["logits"], abs=1e-3
    )
    assert header.records == expected["trained on"]


def test_the_records_lose_no_field(release):
    (file,), (batch,) = (release / "records").iterdir(), RecordFolder(release / "records").batches()
    read = json.loads(json.dumps(msgspec.to_builtins(batch, order="deterministic")))
    assert read == json.loads(gzip.decompress(file.read_bytes()))


def test_the_inlining_model_scores_its_dataset_as_before(release, expected):
    model = Model.load(release / "model.cbm")
    table = read_tables([release / "sites.parquet"], columns(model.contract), [])
    scores = model.scores(matrix(table, model.contract))
    assert (len(table), scores.sum()) == (expected["sites"], expected["sum of scores"])
    assert model.threshold == expected["threshold"]
