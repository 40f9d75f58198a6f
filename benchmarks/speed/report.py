"""How sides and targets are printed."""

from collections.abc import Mapping

from benchmarks.measuring import Cost


def side(name: str, figure: str, cost: Cost, quality: Mapping[str, float] | None = None) -> None:
    scores = "".join(f", {label} {value:.3f}" for label, value in (quality or {}).items())
    print(f"  {name:12}{figure:36}{cost}{scores}", flush=True)


def rate(count: int, cost: Cost) -> str:
    return f"{count / cost.cpu:,.0f} records per CPU-s"


class Targets:
    """Kept for one table at the end of the run."""

    def __init__(self) -> None:
        self._lines = [f"{'':52}{'measured':>9}  {'required':18}goal"]

    def at_least(self, name: str, value: float, required: float, goal: float | None = None) -> None:
        bounds = filter(None, (required, goal))
        self._add(name, value, [(f">= {bound:.3g}", value >= bound) for bound in bounds])

    def at_most(self, name: str, value: float, required: float) -> None:
        self._add(name, value, [(f"<= {required:g}", value <= required)])

    def _add(self, name: str, value: float, checks: list[tuple[str, bool]]) -> None:
        cells = "".join(f"{bound:9}{'met' if holds else 'MISSED':9}" for bound, holds in checks)
        self._lines.append(f"{name:52}{value:9.3f}  {cells}".rstrip())

    def __str__(self) -> str:
        return "\n".join(self._lines)
