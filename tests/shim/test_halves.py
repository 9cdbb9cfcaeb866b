"""The halves that an object carries are found whole, or not at all."""

from hypothesis import given
from hypothesis import strategies as st

from wt_build.core.halves import MAGIC, Halves, find_halves

data = st.lists(st.binary(max_size=40) | st.just(MAGIC), max_size=3).map(b"".join)
words = st.text(st.characters(codec="utf-8"), min_size=1, max_size=8)
halves = st.builds(
    Halves, data, data, st.lists(st.lists(words, min_size=1, max_size=3), max_size=3)
)


@given(st.lists(st.tuples(data, data, halves), max_size=3))
def test_each_members_halves_are_found_in_an_archive(members):
    archive, expected = b"!<arch>\n", []
    for header, ordinary, carried in members:
        start = len(archive) + len(header)
        archive += header + carried.after(ordinary)
        expected.append((start, len(archive), vars(carried)))
    assert [(start, end, vars(found)) for start, end, found in find_halves(archive)] == expected


@given(data, halves, st.integers(min_value=0), st.integers(1, 255))
def test_any_patched_byte_hides_them(ordinary, carried, place, flipped):
    whole = bytearray(carried.after(b"\x7fELF" + ordinary))
    whole[place % len(whole)] ^= flipped
    assert list(find_halves(bytes(whole))) == []
