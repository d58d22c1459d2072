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
@pytest.mark.parametrize(("eddington_ratio", "most"), [(0.2, 3e-4), (0.5, 0.0015), (0.9, 0.008)])
def test_light_thickens_a_scattering_atmosphere(lantern, eddington_ratio, most, top):
    """Its scale height, here 1 m, is that of gravity less the light's push."""
    temperature, density = 1e8, 1e-3
    sound = np.sqrt(PER_KELVIN * temperature)
    gravity = sound**2 / (1 - eddington_ratio)
    flux = eddington_ratio * gravity * density * C
    floor = wall((flux / SIGMA * (1 + 0.75 * (1 - np.exp(-4)))) ** 0.25)
    scattering = {"model": "power_law", "coefficient": 1 / density, "density_exponent": 1}
    light = {"radiation_energy": f"{flux / C}*(2 + 3*(exp(-z) - exp(-4)))", "radiation_flux_z": flux}
    case = merged(
        tube(64, 0, 4, z_min=floor, z_max=top),
        gas=PLASMA | {"gravity": {"z": -gravity}},
        radiation={"closure": "eddington", "absorption": 0, "scattering": scattering},
        initial=light | {"temperature": temperature, "density": f"{density}*exp(-z)"},
        time={"end": 10 / sound},
    )
    last = lantern.run(case).last
    assert worst(last["density"].ravel(), density * np.exp(-last["z"])) < most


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
