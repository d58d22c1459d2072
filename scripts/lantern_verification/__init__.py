"""Problems with independent answers, shared by the tests and by the verification page."""

from . import axis, coupled, gas, modes, transients, walls
from .problem import Problem

CHAPTERS: dict[str, list[Problem]] = {
    "Steady radiation and walls": walls.PROBLEMS,
    "Radiation in time": transients.PROBLEMS,
    "Gas dynamics": gas.PROBLEMS,
    "Modes of a cylinder": modes.PROBLEMS,
    "Crossing the axis": axis.PROBLEMS,
    "Radiation hydrodynamics": coupled.PROBLEMS,
}
PROBLEMS = [problem for chapter in CHAPTERS.values() for problem in chapter]
