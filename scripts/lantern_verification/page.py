"""The verification page and its plots."""

import inspect
import re
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from . import CHAPTERS
from .problem import Check, Graph, Picture, Problem, Report

PLOTS = Path("images/verification")
INTRODUCTION = """\
# Verification

Each problem runs through the `lantern` program, on default settings unless it says otherwise, and is compared
with an independent answer: a closed form, or a [table](../scripts/lantern_verification/tables/README.md).
Errors are relative. In the plots Lantern is in colour and the answer is the thin black line.

`scripts/verify` writes this page, and wants a GPU for the largest grids; `--quick` shrinks those. The tests
hold the same problems to the same limits: `scripts/test` the smaller sizes, and `pytest --large` these.

`scripts/verify --random 2000` runs that many seeded random cases instead, of which the tests run a few
dozen. They mix grids, sides, solids, closures, opacities, forces, schemes and scales. Each must finish, keep
the step that its speeds call for, balance its books, and agree with its mirrored and rescaled twins. Those
that fail are kept in `results/random/<seed>`; `--random 1 --seed N` runs one again.
"""


def draw_graph(axes: Any, graph: Graph) -> None:
    for curve in graph.curves:
        style = "o-" if len(curve.x) < 20 and curve.exact is None else "o" if len(curve.x) < 70 else "-"
        axes.plot(curve.x, curve.y, style, label=curve.label.replace("`", ""), markersize=4, linewidth=2.2)
        if curve.exact is not None:
            axes.plot(curve.x, curve.exact, "k", linewidth=0.6)
    axes.set(xlabel=graph.x_label, ylabel=graph.y_label)
    if graph.logarithmic:
        axes.set(xscale="log", yscale="log")
    if graph.x_label in ("cells", "steps"):
        axes.minorticks_off()
        axes.set_xticks(graph.curves[0].x, [str(count) for count in graph.curves[0].x])
    if graph.curves[0].label != "Lantern":
        axes.legend(fontsize="small")


def draw_picture(axes: Any, picture: Picture) -> None:
    mesh = axes.pcolormesh(picture.x, picture.y, picture.values, cmap="inferno")
    axes.set(title=picture.title, aspect="equal")
    axes.figure.colorbar(mesh, location="bottom" if np.ptp(picture.x) > 1.5 * np.ptp(picture.y) else "right")


def draw(panels: list[Graph | Picture], path: Path) -> None:
    figure = Figure(figsize=(1.4 + 3.8 * len(panels), 3.4), dpi=80, layout="constrained")
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        if isinstance(panel, Graph):
            draw_graph(axes, panel)
        else:
            draw_picture(axes, panel)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").quantize(128).save(path, optimize=True)


def number(value: float) -> str:
    return f"{value:.3g}" if value == 0 or abs(value) >= 1e-3 else re.sub("e-0", "e-", f"{value:.1e}")


def row(check: Check) -> str:
    bounds = (("≤", check.at_most), ("≥", check.at_least))
    limit = " ".join(
        f"{sign} {number(bound).replace('.0e', 'e')}" for sign, bound in bounds if bound is not None
    )
    return f"| {check.name} | {number(check.value)}{'' if check.passed else ' **missed**'} | {limit} |"


def section(problem: Problem, report: Report, folder: Path, quick: bool) -> list[str]:
    paragraphs = [f"### {problem.title}", inspect.getdoc(problem.solve) or ""]
    if quick and problem.twin:
        paragraphs.append(f"Shrunk here to `{problem.twin}`.")
    if report.panels:
        plot = PLOTS / f"{problem.name}.png"
        draw(report.panels, folder / plot)
        paragraphs.append(f"![{problem.title}]({plot})")
    return [
        *paragraphs,
        "\n".join(["| Measure | Result | Limit |", "|---|---|---|", *map(row, report.checks)]),
    ]


def write_page(folder: Path, reports: dict[str, Report], devices: set[str], quick: bool) -> Path:
    (folder / PLOTS).mkdir(parents=True, exist_ok=True)
    passed = sum(report.passed for report in reports.values())
    verdict = (
        f"{passed} of {len(reports)} problems are within their limits. Run on: {'; '.join(sorted(devices))}"
    )
    paragraphs = [INTRODUCTION.rstrip(), verdict]
    for chapter, problems in CHAPTERS.items():
        if solved := [problem for problem in problems if problem.name in reports]:
            paragraphs.append(f"## {chapter}")
        for problem in solved:
            paragraphs += section(problem, reports[problem.name], folder, quick)
    page = folder / "verification.md"
    page.write_text("\n\n".join(paragraphs) + "\n", encoding="utf-8")
    return page
