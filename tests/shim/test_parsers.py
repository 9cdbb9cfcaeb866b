"""Properties of what the shim reads."""

import contextlib
import os
import subprocess
import tomllib

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from wt_build.core import lock, response
from wt_build.core.call import Call
from wt_build.core.decisions import Decision, unit_scope
from wt_build.core.errors import UserError
from wt_build.core.profile import Profile, Unit, format_ranges, lock_text, read_profiles
from wt_build.shim import depfile
from wt_build.shim.switches import Switches

names = st.binary(min_size=1, max_size=12).filter(lambda b: b"\0" not in b).map(os.fsdecode)
words = st.sampled_from(
    [
        "-c",
        "-o",
        "-x",
        "c",
        "none",
        "a.c",
        "b.o",
        "-O2",
        "-MF",
        "-MD",
        "-l",
        "-",
        "",
        "--param",
        "-E",
    ]
)


@given(st.lists(words | names.filter(lambda name: name[0] != "@"), max_size=10))
def test_a_call_keeps_every_word(args):
    call = Call(args, "/")
    assert call.expanded == args
    assert call.kind in ("", "compile", "link")


@given(st.lists(names | st.just(""), max_size=5))
def test_response_files_round_trip(tmp_path_factory, args):
    path = tmp_path_factory.mktemp("example") / "round-trip.rsp"
    response.write_words(str(path), args)
    for like_a_shell in (False, True):
        assert response.split_words(os.fsdecode(path.read_bytes()), like_a_shell) == args


@settings(max_examples=60)
@given(st.text("ab \t\n\\'\"", max_size=14))
def test_response_files_split_as_gcc_splits_them(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("example") / "gcc.rsp"
    path.write_text(f"x{text}")
    # c++filt shares GCC's reader, and prints back each word that it cannot demangle.
    printed = subprocess.run(["c++filt", f"@{path}"], capture_output=True, text=True).stdout
    assert printed == "".join(word + "\n" for word in response.split_words(f"x{text}"))


@pytest.mark.parametrize(
    ("text", "before_15", "since_15"),
    [
        (r"'a\b'", ["ab"], [r"a\b"]),
        (r"'a\' b", ["a' b"], ["a\\", "b"]),
        (r'"a\b\"\$\\"', ['ab"$\\'], ['a\\b"$\\']),
        ("a\\\nb\\ c", ["a\nb c"], ["ab c"]),
    ],
)
def test_each_gcc_reads_backslashes_its_own_way(tmp_path, text, before_15, since_15):
    (tmp_path / "args").write_text(text)
    for version, expected in (("14.2.0", before_15), ("15.2.0", since_15)):
        identity = f"gcc {version} x86_64-linux-gnu"
        assert response.expand(["@args"], str(tmp_path), identity.__str__) == expected


@given(st.sets(st.integers(0, 40)))
def test_ranges_round_trip(numbers):
    assert lock.parse_ranges(format_ranges(list(numbers))) == sorted(numbers)


@st.composite
def profiles(draw):
    sources = draw(st.lists(names, min_size=1, max_size=4, unique=True))
    headers = st.dictionaries(names, st.just("0badcafe"), max_size=3)
    units = {
        f"{s}@12345678": Unit({"source": "0", "hot": draw(names)}, draw(headers)) for s in sources
    }
    decisions = frozenset(Decision(unit_scope(name), "level", "3") for name in units)
    return Profile("gcc 12.2.0 x86_64-linux-gnu", decisions, units, facts={"rebuild": draw(names)})


@given(st.lists(profiles(), min_size=1, max_size=2))
def test_both_readers_get_back_what_was_written(tmp_path_factory, written):
    root = tmp_path_factory.mktemp("example")
    (root / "warmtuner.lock").write_bytes(lock_text(written))
    assert read_profiles(root) == written
    for section, profile in zip(lock.read_sections(f"{root}/warmtuner.lock"), written, strict=True):
        for name in profile.units:
            assert section.unit(name)[1:] == [["set", unit_scope(name), "level", "3"]]


@given(profiles(), st.integers(0, 400), st.integers(0, 9), st.binary(max_size=6))
def test_a_mangled_lock_is_read_or_refused(tmp_path_factory, profile, at, cut, inserted):
    root, text = tmp_path_factory.mktemp("example"), lock_text([profile])
    (root / "warmtuner.lock").write_bytes(text[:at] + inserted + text[at + cut :])
    with contextlib.suppress(UserError):
        assert all(
            d[1:] == ("level", "3") or d.value == "2"
            for p in read_profiles(root)
            for d in p.decisions
        )


@given(
    st.booleans(),
    st.booleans(),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.text("#strict =ue\n", max_size=20),
)
def test_switches_agree_with_tomllib(tmp_path_factory, strict, harvest, newline, noise):
    root = tmp_path_factory.mktemp("example")
    text = f"build = '''\nstrict = true\n{noise}'''\n" + tomlkit.dumps(
        {"strict": strict, "harvest": harvest}
    )
    (root / "warmtuner.toml").write_bytes(text.replace("\n", newline).encode("utf-8-sig"))
    for _ in ("parsed", "remembered"):
        switches = Switches(f"{root}/warmtuner.toml")
        assert (switches.strict, switches.harvest) == (tomllib.loads(text)["strict"], harvest)


@settings(max_examples=20)
@given(st.text("a #$-é", min_size=1, max_size=8))
def test_dependency_lists_read_back_as_gcc_wrote_them(tmp_path_factory, name):
    folder = tmp_path_factory.mktemp("example")
    (folder / f"h{name}.h").touch()
    (folder / "deps.c").write_text(f'#include "h{name}.h"\n')
    rule = subprocess.run(["gcc", "-MM", "deps.c"], cwd=folder, capture_output=True, text=True)
    assert depfile.prerequisites(rule.stdout) == ["deps.c", f"h{name}.h"]
