"""What the policy is told: the hot code, its embedding and the compiler's facts."""

import pytest
import torch
from hypothesis import given, strategies
from transformers import BertConfig, BertModel, BertTokenizerFast

from wt_build.pretrained.encoder import Encoder, EncoderError
from wt_build.toolchain.assembly import function_bodies, instruction_mix
from wt_build.toolchain.definitions import find_definitions
from wt_build.toolchain.remarks import parse_vectorising

LAYOUTS = [
    "int NAME(void) {\n    if (a) {\n        b(c);\n    }\n}",
    "static long\nNAME (int a,\n      int b)\n{\n  return a;\n}",
    "local int NAME(s, n)\n    state *s;\n    int n; /* a count */\n{\n    return n;\n}",
    "static int NAME(int a) { return a; }",
    '  static char *NAME(void (*f)(int)) {\n    return "}";\n  }',
]
BETWEEN = ["", "int declared(int a);", "/* note(this) */", "#define MACRO(a) { a }"]
PARTS = strategies.tuples(strategies.sampled_from(BETWEEN), strategies.sampled_from(LAYOUTS))


@given(strategies.lists(PARTS, max_size=6))
def test_definitions_are_found_in_every_usual_layout(parts):
    lines, expected = [], {}
    for number, (before, layout) in enumerate(parts):
        own = layout.replace("NAME", f"f{number}").split("\n")
        start = len(lines) + 2 + layout.startswith("static long")
        lines += [before, *own]
        expected[f"f{number}"] = start, len(lines)
    assert find_definitions("\n".join(lines).encode(), is_c=True) == expected


def test_methods_and_templates_go_by_their_own_names():
    source = b"""namespace n {
    struct Reader { int &get() const { return at; } int at; };
    const char *Reader::name(int a) const {
        return 0;
    }
    template <class T> T Box<T>::twice(T a) { return a + a; }
    }"""
    assert find_definitions(source, is_c=False) == {"get": (2, 2), "name": (3, 5), "twice": (6, 6)}


@given(strategies.text("(){};\n a#"))
def test_any_text_gives_lines_that_exist(text):
    assert all(
        1 <= a <= b <= text.count("\n") + 1
        for a, b in find_definitions(text.encode(), True).values()
    )


def test_gccs_own_remarks_and_assembly_are_understood(project):
    project.write(
        {
            "a.c": "void add(float *a) {\n  for (int i = 0; i < 999; i++) a[i] += 1;\n}\n"
            "void chase(int **p) {\n  while (*p) { **p = 0; p = (int **)p[1]; }\n}\n"
        }
    )
    project.run("gcc -O3 -S a.c -fopt-info-vec-optimized-missed=remarks")
    loops = parse_vectorising((project / "remarks").read_text())
    assert loops == {("a.c", 2): True, ("a.c", 5): False}
    bodies = function_bodies((project / "a.s").read_text())
    mixes = [instruction_mix(bodies, {n: 1}) for n in ("add", "chase")]
    assert mixes[0]["packed real"] > 0 == mixes[1]["packed real"]


def test_any_encoder_in_a_folder_is_chunked_pooled_and_cached(tmp_path):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b"]
    (tmp_path / "model").mkdir()
    (tmp_path / "model/vocab.txt").write_text("\n".join(words))
    BertTokenizerFast.from_pretrained(tmp_path / "model").save_pretrained(tmp_path / "model")
    model = BertModel(BertConfig(vocab_size=7, hidden_size=12, num_hidden_layers=1)).eval()
    model.save_pretrained(tmp_path / "model")
    chunks = [[2, *[5] * 510, 3], [2, 6, 6, 3]]
    expected = sum(model(torch.tensor([ids])).last_hidden_state[0, 0] for ids in chunks) / 2

    encoder = Encoder(str(tmp_path / "model"), tmp_path / "cache")
    assert torch.allclose(encoder.embed("a " * 510 + "b b"), expected, atol=1e-5)
    (tmp_path / "model").rename(tmp_path / "gone")
    assert torch.allclose(encoder.embed("a " * 510 + "b b"), expected, atol=1e-5)
    with pytest.raises(EncoderError, match="could not be loaded"):
        Encoder(str(tmp_path / "model" / "absent"), tmp_path / "cache").embed("a")
