"""What import-linter cannot check."""

import ast
from pathlib import Path

import wt_build

PACKAGE = Path(wt_build.__file__).parent
# The option table, the compilers' spelling, the lock's format and the table of recipes.
# Harvesting reads a project's own -flto.
MAY_NAME_THEM = ("core/", "toolchain/", "shim/planner.py", "search/recipes.py", "inline/")


def test_the_tuner_goes_by_traits_and_not_by_the_names_of_options():
    naming = {
        str(file.relative_to(PACKAGE))
        for file in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Constant) and node.value in ("lto", "pgo", "without-pgo", "clones")
    }
    assert "search/recipes.py" in naming
    assert [name for name in naming if not name.startswith(MAY_NAME_THEM)] == []
