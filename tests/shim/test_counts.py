"""Evidence as text, and what counts as an edit."""

import struct
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wt_build.core import files
from wt_build.core.counts import KINDS, as_gcda
from wt_build.core.profile import Profile, Unit, read_profiles, write_profiles
from wt_build.core.staleness import code_checksum
from wt_build.toolchain.gcc.counters import Function, as_text, functions_that_ran

word = st.integers(0, 2**32 - 1)
counts = st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1, max_size=25).filter(any)
others = dict.fromkeys(sorted({*KINDS.values()} - {"arcs", "blank"}), counts)
counters = st.fixed_dictionaries({"arcs": counts}, optional=others)
functions = st.lists(
    st.builds(Function, st.just("?"), word, word, word, counters), unique_by=lambda f: f.number
)


@given(st.sampled_from(["4231332a", "4232322a", "4235322a"]), functions)
def test_counts_come_back_from_text(version, ran):
    empty = as_gcda(f"gcc {version}\nruns 1 9".encode())
    gcda = as_gcda(as_text(empty, ran, with_places=True))
    no_notes = struct.pack("=2I", 0, int(version, 16)) + bytes(20)
    assert functions_that_ran(gcda, no_notes) == sorted(ran)


@given(
    st.lists(st.sampled_from(b"gcc 4232322a \n \n runs function arcs 1 -1 x <<<<<<<".split(b" ")))
)
def test_other_text_is_refused_and_never_crashes(words):
    try:
        gcda = as_gcda(b" ".join(words))
    except ValueError:
        return
    assert b"gcc" in words
    assert gcda.startswith(b"adcg")


pieces = st.lists(st.sampled_from(["a", "+", '"x /* a */"', "'\"'", '"\\"//"', "\n"]), max_size=8)
blank = st.sampled_from([" ", " \t", " /* it's\" */ ", " /**/ /**/ "])


@given(pieces, st.data())
def test_only_comments_and_spacing_are_no_edit(tmp_path_factory, written, data):
    def checksum(text):
        (path := tmp_path_factory.mktemp("example") / "a.c").write_text(text)
        return code_checksum([str(path)])

    plain = " ".join(written)
    assert checksum("".join(piece + data.draw(blank) for piece in written)) == checksum(plain)
    assert checksum(f'// x\n#line 7 "/a/b.y"\n{plain}') == checksum(plain)
    assert (checksum(plain.replace("a", "b")) == checksum(plain)) == ("a" not in plain)


@pytest.mark.parametrize("writes", range(3))
def test_a_kill_while_evidence_is_replaced_leaves_the_old_profile(tmp_path, monkeypatch, writes):
    def profile(text):
        (file := tmp_path / f"{text}.counts").write_text(text)
        unit = Unit({"source": ""}).with_evidence(file, "")
        return Profile("gcc 1 x", frozenset(), {"a.c@1": unit})

    (root := tmp_path / "project").mkdir()
    write_profiles(root, [profile("old")])
    allowed, write = iter(range(writes)), files.write_whole
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(files, "write_whole", lambda *args: (next(allowed), write(*args)))
        write_profiles(root, [profile("new")])
    assert read_profiles(root)[0].units["a.c@1"].evidence.read_text() == "old"
    write_profiles(root, [profile("new")])
    assert list(map(Path.read_text, root.glob("warmtuner.pgo/*/*"))) == ["new"]
