"""Gas that light holds up, or whose pressure is mostly the light's."""

import numpy as np
import pytest

from lantern_verification.cases import (
    A_RAD,
    OPEN,
    R_GAS,
    SIGMA,
    C,
    cylinder,
    merged,
    span,
    tube,
    wall,
)
from lantern_verification.measures import worst

PLASMA = {"evolve": "flow", "molar_mass": 0.6e-3, "gamma": 5 / 3}
PER_KELVIN = R_GAS / 0.6e-3  # p/(rho T)


@pytest.mark.parametrize("top", [wall(0), OPEN], ids=["wall", "open"])
@pytest.mark.parametrize(
    ("eddington_ratio", "cells", "at_a_wall", "when_open"),
    [
        (0.2, 64, 3e-5, 8e-5),
        (0.5, 64, 8e-5, 3e-4),
        (0.9, 64, 0.001, 0.004),
        (0.35, 8, 0.008, 0.013),
        (0.5, 16, 0.003, 0.007),
        (0.8, 32, 0.002, 0.007),
        (0.9, 16, 0.05, 0.1),
    ],
)
def test_light_thickens_a_scattering_atmosphere(lantern, eddington_ratio, cells, at_a_wall, when_open, top):
    """Its scale height, here 1 m, is that of gravity less the light's push. Only that need be resolved."""
    temperature, density = 1e8, 1e-3
    sound = np.sqrt(PER_KELVIN * temperature)
    gravity = sound**2 / (1 - eddington_ratio)
    flux = eddington_ratio * gravity * density * C
    floor = wall((flux / SIGMA * (1 + 0.75 * (1 - np.exp(-4)))) ** 0.25)
    scattering = {"model": "power_law", "coefficient": 1 / density, "density_exponent": 1}
    light = {"radiation_energy": f"{flux / C}*(2 + 3*(exp(-z) - exp(-4)))", "radiation_flux_z": flux}
    case = merged(
        tube(cells, 0, 4, z_min=floor, z_max=top),
        gas=PLASMA | {"gravity": {"z": -gravity}},
        radiation={"closure": "eddington", "absorption": 0, "scattering": scattering},
        initial=light | {"temperature": temperature, "density": f"{density}*exp(-z)"},
        time={"end": 10 / sound},
    )
    last = lantern.run(case).last
    assert worst(last["density"].ravel(), density * np.exp(-last["z"])) < (
        when_open if top == OPEN else at_a_wall
    )


@pytest.mark.parametrize(
    ("push", "cells", "most"),
    [(1, 16, 0.001), (0.5, 8, 0.002), (4, 32, 0.005), (9, 16, 0.01), (-1, 32, 0.001)],
)
def test_transport_holds_an_atmosphere_up_too(lantern, push, cells, most):
    """`push` is in units of the net weight. At -1, light from above presses weightless gas on the floor."""
    temperature, density = 1e6, 1e-3
    sound = np.sqrt(PER_KELVIN * temperature)
    flux = push * sound**2 * density * C
    transmitted = 0.55773  # by a slab of depth 1 - exp(-4), from its integral equation
    hot, cold = wall((abs(flux) / SIGMA / transmitted) ** 0.25), wall(0)
    scattering = {"model": "power_law", "coefficient": 1 / density, "density_exponent": 1}
    depth = "(exp(-z) - exp(-4))" if push > 0 else "(1 - exp(-z))"
    light = {"radiation_energy": f"{abs(flux) / C}*(2 + 3*{depth})", "radiation_flux_z": flux}
    case = merged(
        tube(cells, 0, 4, z_min=hot if push > 0 else cold, z_max=cold if push > 0 else hot),
        gas=PLASMA | ({"gravity": {"z": -(1 + push) * sound**2}} if push > 0 else {}),
        radiation={"closure": "transport", "absorption": 0, "scattering": scattering},
        initial=light | {"temperature": temperature, "density": f"{density}*exp(-z)"},
        time={"end": 10 / sound},
    )
    result = lantern.run(case)
    assert worst(result.last["density"].ravel(), density * np.exp(-result.last["z"])) < most
    assert result.summary["energy_error"] < 1e-10


def test_noise_dies_away_in_opaque_gas_that_light_dominates_between_walls(lantern):
    temperature = 1e7
    sound = np.sqrt(PER_KELVIN * temperature)
    state = {"temperature": temperature, "pressure": 1e-4 * A_RAD * temperature**4 / 3}
    case = merged(
        cylinder(span(6), span(8), r_max=wall(temperature), z_max=wall(temperature)),
        gas=PLASMA,
        radiation={"absorption": 1e5},
        initial=state | {"velocity_z": "50*sin(1e3*r*z)"},
        time={"end": 2 / sound},
    )
    assert np.abs(lantern.run(case).last["velocity_z"]).max() < 2


def opaque_polytrope(light_share, rings=1):
    """Eddington's standard model: T falls linearly, and light has a constant share of the pressure."""
    temperature, depth, top = 1e7, 1e6, 0.6
    density = A_RAD * temperature**3 / 3 * (1 - light_share) / light_share / PER_KELVIN
    gravity = 4 * PER_KELVIN * temperature / (1 - light_share)
    flux = light_share * gravity * C * density / depth
    floor, lid = (
        wall(((temperature * t) ** 4 + f / SIGMA / 2) ** 0.25) for t, f in ((1, flux), (1 - top, -flux))
    )
    absorption = {"model": "power_law", "coefficient": depth / density, "density_exponent": 1}
    return merged(
        cylinder(span(rings, 0, 1), span(32, 0, top), z_min=floor, z_max=lid),
        gas=PLASMA | {"gravity": {"z": -gravity}},
        radiation={"closure": "eddington", "absorption": absorption},
        initial={
            "temperature": f"{temperature}*(1 - z)",
            "density": f"{density}*(1 - z)^3",
            "radiation_flux_z": flux,
            "velocity_z": "30*sin(1e3*z*(1 + r))",
        },
        time={"end": 10 / np.sqrt(gravity)},
    )


@pytest.mark.parametrize(("light_share", "most"), [(0.6, 0.004), (0.99, 0.025)])
def test_an_opaque_polytrope_that_light_holds_up_stays_as_it_is(lantern, light_share, most):
    result = lantern.run(opaque_polytrope(light_share))
    assert worst(result.last["density"], result.first["density"]) < most


def test_and_resumes_with_the_same_bits_on_another_split(lantern):
    case = opaque_polytrope(0.6, 4) | {"time": {"steps": 10}, "output": {"checkpoints": True}}
    case["gas"]["gravity"]["r"] = "-1e11*r"
    path, split = lantern.write(case), ("--set", "parallel.ranks={r: 2, z: 2}")
    lantern.run(path, *split, "--set", "time.steps=5", "--output", "parts", ranks=4)
    resumed = lantern.run(path, "--resume", "--output", "parts")
    assert np.array_equal(resumed.last["density"], lantern.run(path).last["density"])
