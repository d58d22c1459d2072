"""Draws slices, profiles and wall fluxes of a snapshot on Matplotlib axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize, SymLogNorm
from matplotlib.figure import Figure

from .errors import UsageError
from .results import AXES, Snapshot

AXIS_LABELS = {"r": "r (m)", "z": "z (m)", "theta": "θ (rad)"}
SIGNED_FIELDS = ("radiative_heating", "velocity", "radiation_flux")
FLUXES = {"traced_flux": "transport", "net_flux": "moment solution"}  # the more trustworthy first
LOG_DECADES = 8


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), dpi=130, layout="constrained")


def literal(text: object) -> str:
    """Keeps Matplotlib from reading a user's text as mathematics."""
    return str(text).replace("$", r"\$")


def rank_axis(axes: Axes, ranks: Sequence[int], name: str) -> None:
    axes.set(xscale="log", xlabel=name)
    axes.set_xticks(ranks, [str(number) for number in ranks])
    axes.set_xticks([], minor=True)
    axes.grid(True, alpha=0.3)
    axes.legend(fontsize="small")


def label(snapshot: Snapshot, name: str) -> str:
    units = snapshot.units[name].replace("^2", "²").replace("^3", "³")
    words = name.removeprefix("walls/").replace("_", " ").replace("/", ": ")
    return f"{words} ({units})" if units else words


def place(snapshot: Snapshot, cells: dict[str, int]) -> str:
    """Where a cut lies, leaving out axes that have one cell."""
    return ", ".join(
        f"{axis.replace('theta', 'θ')} = {snapshot.centres[axis][cell]:.3g}"
        for axis, cell in cells.items()
        if snapshot.cells(axis) > 1
    )


def colours(name: str, values: np.ndarray, log: bool = False, limits: Any = None) -> dict[str, Any]:
    """A norm and a colour map; a signed field is white at zero."""
    finite = values[np.isfinite(values)]
    low, high = limits or ((finite.min(), finite.max()) if finite.size else (0, 1))
    if low < 0 or name.startswith(SIGNED_FIELDS):
        size = max(abs(low), abs(high)) or 1
        low, high = limits or (-size, size)
        norm = SymLogNorm(size / 1e3, vmin=low, vmax=high) if log else Normalize(low, high)
        return {"norm": norm, "cmap": "RdBu_r"}
    cmap = "inferno" if "temperature" in name or name.endswith("_flux") else "viridis"
    if log and high > 0:
        return {
            "norm": LogNorm(low if limits and low > 0 else max(low, high / 10**LOG_DECADES), high, clip=True),
            "cmap": cmap,
        }
    return {"norm": Normalize(low, high), "cmap": cmap}


@dataclass
class Plane:
    """Cell values, with the corners of the cells as they are drawn."""

    x: np.ndarray
    y: np.ndarray
    values: np.ndarray
    labels: tuple[str, str]
    title: str

    @property
    def shape(self) -> float:
        """Height over width."""
        return float(np.ptp(self.y) / np.ptp(self.x))

    def draw(self, axes: Axes, name: str, style: dict[str, Any]) -> Any:
        mesh = axes.pcolormesh(self.x, self.y, self.values, rasterized=True, **style)
        axes.set(xlabel=self.labels[0], ylabel=self.labels[1])
        axes.set_title(self.title, fontsize="medium")
        to_scale = 1 / 6 < self.shape < 6 and "θ" not in self.labels[0]
        axes.set_aspect("equal" if to_scale else "auto")
        axes.locator_params(axis="x", nbins=4 if self.shape < 1.5 else 3)
        axes.ticklabel_format(scilimits=(-2, 4))
        axes.figure.colorbar(mesh, cax=axes.inset_axes((1.04, 0, 0.05, 1)), label=name)
        return mesh


def meridian(snapshot: Snapshot, field: str, theta: int) -> Plane:
    """The r-z plane, carried on across the axis where the grid has both sides."""
    radii, values = snapshot.faces["r"], snapshot.cut(field, theta=theta)
    if radii[0] == 0 and snapshot.is_whole_circle:
        opposite = snapshot.cell_at("theta", snapshot.centres["theta"][theta] + math.pi)
        radii = np.concatenate([-radii[:0:-1], radii])
        values = np.concatenate([snapshot.cut(field, theta=opposite)[::-1], values])
    labels = AXIS_LABELS["r"], AXIS_LABELS["z"]
    return Plane(radii, snapshot.faces["z"], values.T, labels, place(snapshot, {"theta": theta}))


def disc(snapshot: Snapshot, values: np.ndarray, title: str) -> Plane:
    """Values over (theta, r) in Cartesian coordinates. Wide cells are cut up, so that arcs look round."""
    faces = snapshot.faces["theta"]
    parts = math.ceil(np.diff(faces).max() / 0.05)
    theta = np.linspace(faces[0], faces[-1], parts * snapshot.cells("theta") + 1)[:, None]
    r = snapshot.faces["r"]
    return Plane(r * np.cos(theta), r * np.sin(theta), values.repeat(parts, 0), ("x (m)", "y (m)"), title)


def cross_section(snapshot: Snapshot, field: str, z: int) -> Plane:
    return disc(snapshot, snapshot.cut(field, z=z), place(snapshot, {"z": z}))


def draw_profile(
    axes: Axes, snapshot: Snapshot, field: str, along: str, at: dict[str, int], name: str = ""
) -> None:
    fixed = {axis: at[axis] for axis in AXES if axis != along}
    marker = "." if snapshot.cells(along) < 40 else ""
    axes.plot(snapshot.centres[along], snapshot.cut(field, **fixed), marker=marker, label=literal(name))
    axes.set(xlabel=AXIS_LABELS[along], ylabel=label(snapshot, field))
    axes.set_title(place(snapshot, fixed), fontsize="medium")
    axes.grid(True, alpha=0.3)


def wall_fluxes(snapshot: Snapshot, side: str) -> list[str]:
    if side not in snapshot.sides:
        raise UsageError(
            f"no light crosses {side}; {snapshot.path} has {', '.join(snapshot.sides) or 'no walls'}"
        )
    names = [name for name in FLUXES if f"walls/{side}/{name}" in snapshot.units]
    # Under the transport closure the two are one answer.
    values = [snapshot.read(f"walls/{side}/{name}") for name in names]
    return names[:1] if np.array_equal(values[0], values[-1]) else names


def wall_map(snapshot: Snapshot, side: str) -> tuple[str, Plane]:
    """The dataset to trust on a wall, and its picture: an end from above, a side wall unrolled."""
    name = f"walls/{side}/{wall_fluxes(snapshot, side)[0]}"
    values = snapshot.read(name)
    if side.startswith("z"):
        return name, disc(snapshot, values, side)
    labels = AXIS_LABELS["theta"], AXIS_LABELS["z"]
    return name, Plane(snapshot.faces["theta"], snapshot.faces["z"], values.T, labels, side)


def draw_wall_flux(axes: Axes, snapshot: Snapshot, side: str, name: str = "") -> None:
    """The mean round the wall, shaded from least to most."""
    along = "z" if side.startswith("r") else "r"
    position, colour = snapshot.centres[along], None
    for flux in wall_fluxes(snapshot, side):
        values = snapshot.read(f"walls/{side}/{flux}")
        style = {"linestyle": "--", "linewidth": 1, "color": colour} if colour else {"linewidth": 2}
        (line,) = axes.plot(
            position,
            values.mean(axis=0),
            marker="o" if len(position) == 1 else "",
            label=literal(f"{name} {FLUXES[flux]}".strip()),
            **style,
        )
        if not colour and len(values) > 1:
            axes.fill_between(position, values.min(0), values.max(0), color=line.get_color(), alpha=0.2, lw=0)
        colour = line.get_color()
    axes.set(xlabel=AXIS_LABELS[along], ylabel="flux leaving (W/m²)")
    axes.grid(True, alpha=0.3)
    axes.legend(fontsize="small")
