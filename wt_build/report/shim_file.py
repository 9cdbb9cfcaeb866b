"""The shim and the plugin's source as one file, for machines without WarmTuner."""

import hashlib
from pathlib import Path

import wt_build
from wt_build.resources import render_template, resource_dir

# Only the tuner uses these.
_LEFT_OUT = ("decisions.py", "errors.py", "profile.py")


def _in_quotes(text: str) -> str:
    return text.replace("\\", "\\\\").replace("'''", r"\'\'\'")


def shim_text() -> str:
    package = Path(wt_build.__file__).parent
    modules = [package / "__init__.py", *package.glob("core/**/*.py"), *package.glob("shim/*.py")]
    paths = {str(p.relative_to(package.parent)): p for p in modules if p.name not in _LEFT_OUT}
    paths |= {f"plugin/{path.name}": path for path in resource_dir("plugin").iterdir()}
    files = {name: paths[name].read_text() for name in sorted(paths)}
    values = {"files": files, "version": hashlib.sha256(repr(files).encode()).hexdigest()[:16]}
    return render_template("shim.py.j2", values, {"in_quotes": _in_quotes})
