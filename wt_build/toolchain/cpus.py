"""Which instruction sets a compiler can use, on this machine and under `--cpu`."""

from collections.abc import Callable
from dataclasses import dataclass

from wt_build.core.errors import UserError
from wt_build.core.options import ISA_EXTENSIONS, all_options
from wt_build.toolchain.probing import accepts, identity

_X86_LEVELS = ("x86-64-v2", "x86-64-v3", "x86-64-v4")


@dataclass(frozen=True)
class Cpus:
    """`settings` gives `arch`, `tune` and each extension's state, under some flags."""

    compiler: str
    settings: Callable[[str, tuple[str, ...]], dict[str, str]]

    def _extensions(self, *flags: str) -> set[str]:
        target = self.settings(self.compiler, flags)
        return {name for name in ISA_EXTENSIONS.split() if target.get(name) == "on"}

    def native_tuning(self) -> str:
        return self.settings(self.compiler, ("-march=native",)).get("tune", "")

    def clone_levels(self) -> list[str]:
        """Those that this machine can run and check, the highest first."""
        here, target = self._extensions("-march=native"), identity(self.compiler).split()[2]
        if "fma" in self._extensions() or not target.startswith("x86_64"):
            return []
        return [v for v in ("v4", "v3") if self._extensions(f"-march=x86-64-{v}") <= here]

    def choices(self, cpu: str) -> list[dict[str, str]]:
        """The instruction sets that `--cpu` allows, the widest first. `native` is resolved."""
        if not all_options()["arch"].allows(cpu) and cpu != "native":
            raise UserError(
                f"--cpu {cpu!r} is not a CPU name. Use portable, native or a -march value."
            )
        if not accepts(self.compiler, [f"-march={cpu}"]):
            raise UserError(
                f"{self.compiler} does not know the CPU {cpu!r}. Use portable, native or one of "
                "its -march values, such as x86-64-v3."
            )
        allowed = self._extensions(f"-march={cpu}")
        if lacking := allowed - self._extensions("-march=native"):
            raise UserError(
                f"this machine cannot run and check code for {cpu}: it lacks "
                f"{', '.join(sorted(lacking))}. Tune on such a CPU, or name an older one."
            )
        arch = self.settings(self.compiler, (f"-march={cpu}",))["arch"]
        implied, own = self._extensions(f"-march={arch}"), self._extensions()
        differences = [*sorted(allowed - implied), *(f"no-{x}" for x in sorted(implied - allowed))]
        choices = [{"arch": arch} | ({"isa": ",".join(differences)} if differences else {})]
        for level in _X86_LEVELS[:0:-1] if allowed else ():
            if level != arch and own < self._extensions(f"-march={level}") <= allowed:
                choices.append({"arch": level})
        for choice in choices:
            if "fma" in (self._extensions(f"-march={choice['arch']}") | allowed) - own:
                choice["fp-contract"] = "off"  # A fused multiply-add rounds differently.
        return choices
