"""Draws a run's results. With a folder alone, draws its overview."""

import argparse
import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import animation
from matplotlib.figure import Figure

from . import figures
from .errors import UsageError, count
from .figures import Plane, colours, label, literal, new_figure
from .results import AXES, Snapshot, folder_of, read_history, read_summary, snapshot_paths

PANEL_HEIGHT = 4.6  # inches
GROWING = ("time", "step")  # columns of the history that say nothing when drawn against time


def pick_snapshot(path: Path, number: int = -1) -> Snapshot:
    paths = snapshot_paths(path)
    if not -len(paths) <= number < len(paths):
        raise UsageError(f"{path} has snapshots 0 to {len(paths) - 1}")
    return Snapshot(paths[number])


def run_name(path: Path) -> str:
    folder = folder_of(path).resolve().name
    return folder if path.is_dir() else f"{folder}/{path.stem}"


def heading(snapshot: Snapshot) -> str:
    folder = snapshot.path.resolve().parent
    is_final = snapshot.path.name != "snapshot_00000.h5" or len(snapshot_paths(folder)) == 1
    steady = is_final and read_summary(folder).get("status") == "steady"
    return literal(f"{folder.name}, " + ("steady state" if steady else f"t = {snapshot.time:.4g} s"))


def longest_axis(snapshot: Snapshot) -> str:
    return max(("z", "r", "theta"), key=snapshot.cells)


def is_line(snapshot: Snapshot) -> bool:
    return sum(snapshot.cells(axis) > 1 for axis in AXES) < 2


def cells_at(snapshot: Snapshot, options: argparse.Namespace) -> dict[str, int]:
    """The cell that the options name; by default the innermost, at mid-height and the first angle."""
    default = {"theta": 0, "r": 0, "z": snapshot.cell_at("z", snapshot.faces["z"][[0, -1]].mean())}
    given = {axis: getattr(options, axis, None) for axis in AXES}
    return {a: default[a] if at is None else snapshot.cell_at(a, at) for a, at in given.items()}


def cut_plane(snapshot: Snapshot, field: str, at: dict[str, int], across: bool) -> Plane:
    if across or (snapshot.cells("z") == 1 and snapshot.cells("theta") > 1):
        return figures.cross_section(snapshot, field, at["z"])
    return figures.meridian(snapshot, field, at["theta"])


def panel_width(plane: Plane) -> float:
    return float(np.clip((PANEL_HEIGHT - 1) / plane.shape, 1.4, 5)) + 1.8


def overview(snapshot: Snapshot) -> Figure:
    """Temperature, heating and wall flux, cut through the hottest cell; for a flow, density too."""
    wanted = ["density", "temperature", "radiative_heating"]
    if "radiative_heating" not in snapshot.fields:
        wanted.append("pressure")
    elif "velocity_z" not in snapshot.fields:
        wanted.remove("density")
    fields = [field for field in wanted if field in snapshot.fields] or snapshot.fields[:1]
    lead = "temperature" if "temperature" in fields else fields[0]
    at = snapshot.peak(lead)
    planes = [] if is_line(snapshot) else [(field, cut_plane(snapshot, field, at, False)) for field in fields]
    if all(snapshot.cells(axis) > 1 for axis in AXES):
        planes.append((lead, cut_plane(snapshot, lead, at, True)))
    sides = [side for side in ("r_max", "z_max") if side in snapshot.sides] or snapshot.sides[:1]

    widths = [panel_width(plane) for _, plane in planes] or [4.5] * len(fields)
    widths += [4.8] * bool(sides)
    figure = new_figure(sum(widths), PANEL_HEIGHT)
    grid = figure.add_gridspec(max(len(sides), 1), len(widths), width_ratios=widths)
    for column, (field, plane) in enumerate(planes):
        wide = plane.values.min() > 0 and plane.values.max() > 1e3 * plane.values.min()
        plane.draw(
            figure.add_subplot(grid[:, column]), label(snapshot, field), colours(field, plane.values, wide)
        )
    for column, field in enumerate([] if planes else fields):
        figures.draw_profile(figure.add_subplot(grid[:, column]), snapshot, field, longest_axis(snapshot), at)
    for row, side in enumerate(sides):
        axes = figure.add_subplot(grid[row, -1])
        figures.draw_wall_flux(axes, snapshot, side)
        axes.set_title(side, fontsize="medium")
    figure.suptitle(heading(snapshot))
    return figure


def draw_overview(options: argparse.Namespace) -> Figure:
    return overview(pick_snapshot(options.results[0], options.snapshot))


def slice_of(snapshot: Snapshot, options: argparse.Namespace) -> Plane:
    return cut_plane(snapshot, options.field, cells_at(snapshot, options), options.z is not None)


def plane_figure(snapshot: Snapshot, name: str, plane: Plane, style: dict[str, Any]) -> tuple[Figure, Any]:
    figure = new_figure(max(panel_width(plane) + 0.4, 4), PANEL_HEIGHT)
    figure.suptitle(heading(snapshot))
    return figure, plane.draw(figure.subplots(), label(snapshot, name), style)


def draw_slice(options: argparse.Namespace) -> Figure:
    snapshot = pick_snapshot(options.results[0], options.snapshot)
    plane = slice_of(snapshot, options)
    style = colours(options.field, plane.values, options.log, options.range)
    return plane_figure(snapshot, options.field, plane, style)[0]


def draw_profile(options: argparse.Namespace) -> Figure:
    figure = new_figure(6.4, PANEL_HEIGHT)
    axes = figure.subplots()
    for path in options.results:
        snapshot = pick_snapshot(path, options.snapshot)
        along = options.along or longest_axis(snapshot)
        figures.draw_profile(
            axes, snapshot, options.field, along, cells_at(snapshot, options), run_name(path)
        )
    axes.set(yscale="log" if options.log else "linear", ylim=options.range)
    axes.legend(fontsize="small")
    return figure


def draw_walls(options: argparse.Namespace) -> Figure:
    snapshots = [pick_snapshot(path, options.snapshot) for path in options.results]
    sides = [options.side] if options.side else snapshots[0].sides
    if not sides:
        raise UsageError(f"{snapshots[0].path} has no wall that light can cross")
    maps = len(snapshots) == 1 and snapshots[0].cells("theta") > 1
    figure = new_figure(5.2 * len(sides), 3.8 * (1 + maps))
    panels = figure.subplots(1 + maps, len(sides), squeeze=False)
    for column, side in zip(panels.T, sides, strict=True):
        for path, snapshot in zip(options.results, snapshots, strict=True):
            figures.draw_wall_flux(column[0], snapshot, side, run_name(path) if len(snapshots) > 1 else "")
        column[0].set_title(side, fontsize="medium")
        if maps:
            name, plane = figures.wall_map(snapshots[0], side)
            plane.draw(column[1], f"{name.split('/')[-1]} (W/m²)", colours(name, plane.values))
    if len(snapshots) == 1:
        figure.suptitle(heading(snapshots[0]))
    return figure


def draw_history(options: argparse.Namespace) -> Figure:
    histories = [(run_name(path), read_history(folder_of(path))) for path in options.results]
    first = histories[0][1]
    names = options.column or [n for n, values in first.items() if n not in GROWING and np.any(values != 0)]
    for name in names:
        if name not in first:
            raise UsageError(f"the history has no '{name}'; its columns are {', '.join(first)}")
    against = "time" if np.ptp(first["time"]) > 0 else "step"
    columns = min(len(names), 3) or 1
    rows = math.ceil(len(names) / columns) or 1
    figure = new_figure(4.6 * columns, 2.8 * rows + 0.4)
    for index, name in enumerate(names):
        axes = figure.add_subplot(rows, columns, index + 1)
        for run, history in histories:
            if name in history:
                marker = "." if len(history[name]) < 40 else ""
                axes.plot(history[against], history[name], marker=marker, label=literal(run))
        axes.set(xlabel=against.replace("time", "time (s)"), yscale="log" if options.log else "linear")
        axes.set_title(literal(name), fontsize="medium")
        axes.grid(True, alpha=0.3)
        if index == 0:
            axes.legend(fontsize="small")
    return figure


def require_ending(output: Path, endings: list[str]) -> None:
    if output.suffix[1:] not in endings:
        raise UsageError(f"{output} must end in one of .{', .'.join(endings)}")


def animate(options: argparse.Namespace, output: Path) -> None:
    require_ending(output, ["gif", "mp4", "webm"])
    writer = "pillow" if output.suffix == ".gif" else "ffmpeg"
    if not animation.writers.is_available(writer):
        raise UsageError(f"{output} needs {writer}; install it, or ask for a .gif")
    snapshots = [Snapshot(path) for path in snapshot_paths(options.results[0])]
    planes = (slice_of(snapshot, options) for snapshot in snapshots)
    extremes = np.array([(np.nanmin(plane.values), np.nanmax(plane.values)) for plane in planes])
    style = colours(options.field, extremes, options.log, options.range)  # one scale for all frames
    figure, mesh = plane_figure(snapshots[-1], options.field, slice_of(snapshots[-1], options), style)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # or the picture would shift as its title changes
    movie = animation.writers[writer](fps=options.fps)
    with movie.saving(figure, str(output), dpi=100):
        for snapshot in snapshots:
            mesh.set_array(slice_of(snapshot, options).values)
            figure.suptitle(heading(snapshot))
            movie.grab_frame()


PICTURES = {
    "overview": (draw_overview, "temperature, heating and wall flux"),
    "slice": (draw_slice, "a field on the r-z plane, or with --z on the r-theta plane"),
    "profile": (draw_profile, "a field along one axis, from one run or several"),
    "walls": (draw_walls, "the flux through the walls, from one run or several"),
    "history": (draw_history, "totals and probes against time, from one run or several"),
    "animate": (None, "a slice of every snapshot, as a GIF or, with ffmpeg, a film"),
}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="plot", description=__doc__)
    kinds = parser.add_subparsers(dest="kind", required=True)
    for kind, (_, meaning) in PICTURES.items():
        add = kinds.add_parser(kind, help=meaning, description=meaning).add_argument
        several = kind in ("profile", "walls", "history")
        add("results", type=Path, nargs="+" if several else 1, help="a run's folder, or one snapshot")
        add("-o", "--output", type=Path, help="the picture's file (default: in the run's folder)")
        if kind not in ("history", "animate"):
            add("--snapshot", type=int, default=-1, metavar="N", help="default: the last")
        if kind in ("slice", "profile", "animate"):
            add("--field", default="temperature", help="default: temperature")
            add("--range", type=float, nargs=2, metavar=("LOW", "HIGH"))
            add("--theta", type=float, help="the angle to cut at, in radians")
            add("--z", type=float, help="the height to cut at")
        if kind not in ("overview", "walls"):
            add("--log", action="store_true", help="a logarithmic scale")
        if kind == "profile":
            add("--r", type=float, help="the radius to cut at")
            add("--along", choices=AXES, help="default: the axis with most cells")
        if kind == "walls":
            add("--side", choices=["r_min", "r_max", "z_min", "z_max"], help="default: all")
        if kind == "history":
            add("--column", action="append", help="may be repeated; default: all that are not zero")
        if kind == "animate":
            add("--fps", type=count, default=8, help="frames a second")
    return parser


def main(arguments: list[str]) -> int:
    if arguments and arguments[0] not in (*PICTURES, "-h", "--help"):
        arguments = ["overview", *arguments]
    options = make_parser().parse_args(arguments)
    if getattr(options, "range", None) and not options.range[0] < options.range[1]:
        raise UsageError("--range takes the low end first")
    draw = PICTURES[options.kind][0]
    stem = "_".join(filter(None, [options.kind, getattr(options, "field", "").replace("/", "_")]))
    output = options.output or folder_of(options.results[0]) / (stem + (".png" if draw else ".gif"))
    if draw:
        figure = draw(options)
        require_ending(output, ["png", "pdf", "svg", "eps", "jpg"])
        figure.savefig(output, bbox_inches="tight")
    else:
        animate(options, output)
    print(f"Picture: {output}")
    return 0
