"""Viscosity and conduction."""

import numpy as np
import pytest
from scipy.special import ive, jnp_zeros, jv

from lantern_verification.cases import OPEN, PERIODIC, along_x, cylinder, fixed, merged, span, tube
from lantern_verification.discs import GAMMA, STAR, UNIT_GAS, annulus
from lantern_verification.measures import centres, conserved, l1, volumes, worst

STILL = {"density": 1, "temperature": 1}


def assert_second_order(errors, limit):
    assert errors[-1] < limit
    assert np.log2(errors[-2] / errors[-1]) > 1.95


def test_a_ring_spreads_as_lynden_bell_and_pringle_found(lantern):
    nu, first, last = 1e-5, 0.016, 0.064  # times are 12 nu t
    ring = f"1e-6 + r^(-1/4)*exp(-(1 - r)^2/{first})/sqrt(r)*(1 + 3*{first}/(64*r))/sqrt({first})"
    case = merged(
        annulus(128, 1, 0.2, 2),
        gas=UNIT_GAS
        | {"gravity": {"masses": [STAR]}, "viscosity": nu, "cooling": {"temperature": 1e-5, "time": 0}},
        initial={"density": ring, "temperature": 1e-5, "velocity_theta": "sqrt(1/r)"},
        time={"end": (last - first) / (12 * nu)},
    )
    result = lantern.run(case)
    r = result.last["r"]
    exact = np.sqrt(4 * np.pi) / last * r**-0.25 * np.exp(-((1 - r) ** 2) / last) * ive(0.25, 2 * r / last)
    error = np.abs(result.last["density"].ravel() - exact).max() / exact.max()
    assert error < 0.0025
    before, after = conserved(result.first, GAMMA), conserved(result.last, GAMMA)
    assert worst(after["angular momentum"], before["angular momentum"]) < 1e-13


def test_a_disc_drains_through_open_sides_as_one_that_feels_no_torque_there(lantern):
    """With nu = nu_1 r, the torque diffuses evenly in x = sqrt(r). Here it starts uniform."""
    nu, cold = 2e-5, 1e-4
    case = merged(
        annulus(64, 1, 1, 4),
        gas=UNIT_GAS
        | {
            "gravity": {"masses": [STAR]},
            "viscosity": f"{nu}*r",
            "cooling": {"temperature": cold, "time": 0},
        },
        initial={"density": "r^-1.5", "temperature": cold, "velocity_theta": f"sqrt(1/r - 1.5*{cold})"},
        boundaries={"r_min": OPEN, "r_max": OPEN},
        time={"end": 1 / (0.75 * nu * np.pi**2)},
    )
    result = lantern.run(case)
    r, density = result.last["r"], result.last["density"].ravel()
    exact = 4 / np.pi / np.e * np.sin(np.pi * (np.sqrt(r) - 1)) * r**-1.5
    assert l1(density, exact) < 0.05
    assert density[-1] < density[-2]


def test_couette_flow_and_its_heat_converge(lantern):
    """Between a cylinder of radius 1 that turns and one of radius 2 that does not, v = a (4/r - r).

    Gravity holds the swirl, since `fixed` sides would let a pressure leak.
    """
    speed, a, errors = 3e-3, 1e-3, []
    warm = f"{0.2 / 0.5 * 16 * a**2}*(1 - 1/r^2 - 0.75*log(r)/log(2))"
    for rings in (8, 16, 32):
        sides = {"r_min": fixed(STILL | {"velocity_theta": speed}), "r_max": fixed(STILL)}
        case = merged(
            cylinder(span(rings, 1, 2, stretch=2), span(1), **sides),
            gas=UNIT_GAS | {"viscosity": 0.2, "conductivity": 0.5, "gravity": {"r": f"-({a}*(4/r - r))^2/r"}},
            initial={"pressure": 1, "temperature": f"1 + {warm}", "velocity_theta": f"{a}*(4/r - r)"},
            time={"end": 4},
        )
        result = lantern.run(case)
        r = result.last["r"]
        warmth = 0.2 / 0.5 * 16 * a**2 * (1 - r**-2 - 0.75 * np.log(r) / np.log(2))
        swirl, heat = result.last["velocity_theta"].ravel(), result.last["temperature"].ravel() - 1
        errors.append((l1(swirl, a * (4 / r - r)), l1(heat, warmth)))
        assert result.summary["energy_error"] < 1e-13
    assert_second_order([pair[0] for pair in errors], 3e-4)
    assert_second_order([pair[1] for pair in errors], 2.5e-3)


def through_the_axis(rings, **sides):
    return cylinder(span(rings, stretch=1.5), span(1), 4 * rings, **sides)


def test_a_shear_mode_across_the_axis_converges(lantern):
    """Its stream function is J1(k r) sin(theta), and the side moves with it."""
    k, nu, errors = 3, 0.1, []
    decay = f"1e-6*exp({-nu * k * k}*t)"
    outwards = f"(bessel_j(0, {k}*r) + bessel_j(2, {k}*r))*cos(theta)"
    around = f"(bessel_j(2, {k}*r) - bessel_j(0, {k}*r))*sin(theta)"
    for rings in (8, 16, 32):
        side = fixed(STILL | {"velocity_r": f"{decay}*{outwards}", "velocity_theta": f"{decay}*{around}"})
        case = merged(
            through_the_axis(rings, r_max=side),
            gas=UNIT_GAS | {"viscosity": nu},
            initial=STILL | {"velocity_r": f"1e-6*{outwards}", "velocity_theta": f"1e-6*{around}"},
            time={"end": 0.3},
        )
        result = lantern.run(case)
        exact = result.first["velocity_theta"] * np.exp(-0.3 * nu * k * k)
        errors.append(l1(result.last["velocity_theta"], exact))
    assert_second_order(errors, 5e-4)


def test_an_axial_shear_mode_across_the_axis_converges(lantern):
    k, errors = jnp_zeros(1, 1)[0], []
    for rings in (6, 12, 24):
        case = merged(
            through_the_axis(rings, z_min=PERIODIC, z_max=PERIODIC),
            gas=UNIT_GAS | {"viscosity": 0.1},
            initial=STILL | {"velocity_z": f"1e-6*bessel_j(1, {k}*r)*cos(theta)"},
            time={"end": 0.5},
        )
        result = lantern.run(case)
        errors.append(l1(result.last["velocity_z"], result.first["velocity_z"] * np.exp(-0.05 * k * k)))
    assert_second_order(errors, 1e-4)


def test_a_heat_mode_across_the_axis_converges(lantern):
    """It decays at the real root of s^3 + gamma (D k^2 s^2 + k^2 s + D k^4) = 0, for a diffusivity D."""
    k, diffusivity, errors = jnp_zeros(1, 1)[0], 0.05, []
    roots = np.roots([1, GAMMA * diffusivity * k**2, GAMMA * k**2, GAMMA * diffusivity * k**4])
    s = roots[np.argmin(np.abs(roots.imag))].real
    mode, j0, j2 = f"1e-6*bessel_j(1, {k}*r)*cos(theta)", f"bessel_j(0, {k}*r)", f"bessel_j(2, {k}*r)"
    for rings in (6, 12, 24):
        case = merged(
            through_the_axis(rings),
            gas=UNIT_GAS | {"conductivity": diffusivity * GAMMA / (GAMMA - 1)},
            initial={
                "density": f"1 + {mode}",
                "pressure": f"1 - {s * s / k**2}*{mode}",
                "velocity_r": f"{0.5e-6 * s / k}*({j0} - {j2})*cos(theta)",
                "velocity_theta": f"{-0.5e-6 * s / k}*({j0} + {j2})*sin(theta)",
            },
            time={"end": 1},
        )
        last = lantern.run(case).last
        r, _, theta = centres(last)
        exact = -1e-6 * (1 + s * s / k**2) * jv(1, k * r) * np.cos(theta) * np.exp(s)
        errors.append(l1(last["temperature"] - 1, exact))
    assert_second_order(errors, 1e-4)


def test_a_sound_wave_is_damped_by_four_thirds_of_the_viscosity(lantern):
    k, nu = 2 * np.pi, 0.01
    case = merged(
        tube(64, z_min=PERIODIC, z_max=PERIODIC),
        gas=UNIT_GAS | {"viscosity": nu},
        initial=STILL | {"velocity_z": f"1e-6*sin({k}*z)"},
    )
    decay = 2 / 3 * nu * k**2
    period = 2 * np.pi / np.sqrt(GAMMA * k**2 - decay**2)
    result = lantern.run(merged(case, time={"end": period}))
    assert l1(result.last["velocity_z"], result.first["velocity_z"] * np.exp(-decay * period)) < 1e-3


@pytest.mark.parametrize("angles", [1, 7, 40])
def test_solid_rotation_feels_no_stress(lantern, angles):
    case = merged(
        cylinder(span(10, stretch=2), span(5, stretch=0.5), angles),
        gas=UNIT_GAS | {"viscosity": "0.1*(2 + x + z)", "conductivity": 0.1, "gravity": {"r": "-r"}},
        initial=STILL | {"velocity_theta": "r"},
        time={"steps": 40},
    )
    result = lantern.run(case)
    assert worst(result.last["velocity_theta"], result.first["velocity_theta"]) < 1e-11
    assert worst(result.last["temperature"], 1) < 1e-12


def test_a_wind_across_the_axis_feels_no_stress(lantern):
    wind = STILL | along_x("velocity", 0.1)
    case = merged(through_the_axis(8, r_max=fixed(wind)), gas=UNIT_GAS | {"viscosity": 0.1}, initial=wind)
    result = lantern.run(merged(case, time={"steps": 40}))
    assert np.abs(result.last["velocity_r"] - result.first["velocity_r"]).max() < 1e-13


def test_a_closed_vessel_ends_in_solid_rotation_at_one_temperature(lantern):
    """The step is the diffusive one throughout, and the start is rough."""
    rough = "(sin(40*x)*cos(31*y + 7*z) > 0 ? 1 : 0)"
    case = merged(
        cylinder(span(5, stretch=1.3), span(3, stretch=0.8), 34),
        gas=UNIT_GAS | {"viscosity": "0.8 + 0.2*x", "conductivity": "2 + y"},
        initial={
            "density": f"1 + {rough}",
            "pressure": 1,
            "velocity_theta": f"0.2*r*z*{rough}",
            "velocity_z": "0.1*x",
        },
        time={"end": 11, "cfl": 1},
    )
    result = lantern.run(case)
    before, after = conserved(result.first, GAMMA), conserved(result.last, GAMMA)
    assert all(worst(after[name], before[name]) < 1e-12 for name in before)
    r = centres(result.last)[0]
    omega = after["angular momentum"] / np.sum(volumes(result.last) * result.last["density"] * r**2)
    assert l1(result.last["velocity_theta"], omega * r) < 1e-3
    assert np.ptp(result.last["temperature"]) < 1e-4


def test_viscosity_limits_the_step_only_where_it_is(lantern):
    case = merged(cylinder(span(32, stretch=30), span(1)), gas=UNIT_GAS, initial=STILL, time={"steps": 1})
    plain, viscous = (lantern.run(merged(case, gas={"viscosity": nu})) for nu in (0, "r > 0.8 ? 0.1 : 0"))
    assert viscous.last["time"] == plain.last["time"]
