"""Orbits, masses, viscosity, cooling and damping give one answer on any split, and after a resume."""

import numpy as np
import pytest

from lantern_verification.cases import OPEN, PERIODIC, REFLECT, cylinder, fixed, merged, span
from lantern_verification.discs import UNIT_GAS, annulus, keplerian, planet

TERMS = {
    "viscosity": "1e-4*(2 + sin(theta) + z)",
    "conductivity": "1e-4*(3 + x)",
    "cooling": {"temperature": "0.01*(1 + 0.05*y)", "time": "r < 0.8 ? 0 : r - 0.8"},
    "damping": "r > 1.3 ? 2 : 0",
}
STEPS = {"steps": 8, "orbital_advection": True}


def flat():
    return merged(keplerian(annulus(19, 53), 0.1), gas=TERMS | {"gravity": planet(1e-2, 0.2)}, time=STEPS)


def layered():
    """Through the axis, with a lid that drags."""
    state = {"density": "1 + 0.2*x*z", "temperature": 0.01, "velocity_theta": "r/(0.5 + r^2)^0.75"}
    lid = [fixed(state | {"velocity_r": "0.01*t"}) | {"where": "x < 0.5"}, REFLECT]
    masses = [{"gm": 1, "softening": 0.7}, planet(1e-2, 0.2)["masses"][1]]
    return merged(
        cylinder(span(11, 0, 1.5, stretch=1.5), span(7, 0, 0.3), 29, r_max=OPEN, z_max=lid),
        gas=UNIT_GAS | TERMS | {"gravity": {"masses": masses}},
        initial=state,
        time=STEPS,
    )


def radiating():
    grid = cylinder(span(9, 0.5, 1.5), span(5, -0.1, 0.1), 23, r_min=REFLECT, z_min=PERIODIC, z_max=PERIODIC)
    return merged(
        keplerian(grid, 0.1),
        gas=TERMS | {"gravity": planet(1e-2, 0.2)},
        radiation={"absorption": 30, "speed_factor": 3e-8, "accept_speed_factor": True},
        initial={"radiation_energy": "1e-11*(2 + x)"},
        time=STEPS | {"max_substeps": 4},
    )


CASES = {"flat": flat, "layered": layered, "radiating": radiating}


def fields(result):
    return {name: values for name, values in result.last.items() if np.ndim(values) == 3}


def assert_same(result, reference):
    assert not np.array_equal(reference.first["density"], reference.last["density"])
    expected = fields(reference)
    assert [name for name in expected if result.last[name].tobytes() != expected[name].tobytes()] == []
    for name in ("1.torque", "potential_energy", "cooling_energy", "damping_energy", "damping_mass"):
        assert result.history[name][-1] == pytest.approx(reference.history[name][-1], rel=1e-9)
    assert result.summary["energy_error"] < 1e-14


@pytest.mark.parametrize(
    ("name", "split"),
    [("flat", (2, 1, 3)), ("layered", (2, 2, 2)), ("layered", (5, 1, 1)), ("radiating", (1, 2, 2))],
    ids=str,
)
def test_any_split_gives_the_same_bits(lantern, name, split):
    case = merged(CASES[name](), parallel={"ranks": dict(zip(("r", "z", "theta"), split, strict=True))})
    assert_same(lantern.run(case, ranks=int(np.prod(split))), lantern.run(CASES[name]()))


@pytest.mark.parametrize("name", CASES)
def test_a_resumed_run_gives_the_same_bits(lantern, name):
    case = lantern.write(merged(CASES[name](), output={"checkpoints": True}))
    lantern.run(case, "--output", "cut", "--set", "time.steps=3")
    assert_same(
        lantern.run(case, "--output", "cut", "--resume", env={"OMP_NUM_THREADS": 3}), lantern.run(case)
    )


@pytest.mark.gpu
@pytest.mark.parametrize("name", CASES)
def test_gpu_agrees_with_cpu(lantern, name):
    gpu, cpu = (fields(lantern.run(CASES[name](), "--device", device)) for device in ("cuda", "cpu"))

    def size(key):
        """The light's flux along z is all but zero here, so it is judged against the whole vector."""
        return np.abs(cpu["radiation_flux_theta" if key == "radiation_flux_z" else key]).max() or 1

    errors = {key: np.abs(gpu[key] - cpu[key]).max() / size(key) for key in cpu}
    assert {key: error for key, error in errors.items() if not error <= 1e-9} == {}
