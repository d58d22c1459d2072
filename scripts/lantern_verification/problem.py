"""What a verification problem is, and what it reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import log
from pathlib import Path
from typing import Any, Protocol

Array = Any  # of NumPy
Case = dict[str, Any]
Snapshot = dict[str, Any]


class Output(Protocol):
    """What a finished run wrote."""

    @property
    def summary(self) -> dict[str, Any]: ...
    @property
    def snapshots(self) -> list[Path]: ...
    @property
    def first(self) -> Snapshot: ...
    @property
    def last(self) -> Snapshot: ...


Run = Callable[[Case | Path], Output]


@dataclass(frozen=True)
class Check:
    """A measured figure and its limit. One without a limit is only reported."""

    name: str
    value: float
    at_most: float | None = None
    at_least: float | None = None

    @property
    def passed(self) -> bool:
        return (self.at_most is None or self.value <= self.at_most) and (
            self.at_least is None or self.value >= self.at_least
        )


@dataclass(frozen=True)
class Curve:
    """Lantern's values, and the independent answer at the same points if there is one."""

    label: str
    x: Array
    y: Array
    exact: Array = None


@dataclass(frozen=True)
class Graph:
    x_label: str
    y_label: str
    curves: list[Curve] = field(default_factory=list)
    logarithmic: bool = False

    def add(self, label: str, x: Array, y: Array, exact: Array = None) -> None:
        self.curves.append(Curve(label, x, y, exact))


@dataclass(frozen=True)
class Picture:
    """Cell values between the nodes (x, y)."""

    title: str
    x: Array
    y: Array
    values: Array


@dataclass(frozen=True)
class Report:
    panels: list[Graph | Picture]
    checks: list[Check] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def check(
        self, name: str, value: float, at_most: float | None = None, at_least: float | None = None
    ) -> None:
        self.checks.append(Check(name, float(value), at_most, at_least))


@dataclass(frozen=True)
class Problem:
    """`solve` takes a Run, and its docstring states the problem. If that is too long for every change, `twin`
    holds the arguments that make it smaller."""

    title: str
    solve: Callable[..., Report]
    twin: dict[str, Any] | None = None

    @property
    def name(self) -> str:
        return self.solve.__name__


def convergence_graph() -> Graph:
    return Graph("cells", "relative L1 error", logarithmic=True)


def order(sizes: Sequence[float], errors: Sequence[float]) -> float:
    """The worst order between successive sizes."""
    steps = pairwise(zip(sizes, errors, strict=True))
    return min(log(coarse / fine) / log(more / fewer) for (fewer, coarse), (more, fine) in steps)
