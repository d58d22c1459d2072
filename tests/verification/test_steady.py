"""The steady solver: its answers, its cost, and how it stops."""

import numpy as np
import pytest

from lantern_verification.cases import (
    A_RAD,
    CONFIGS,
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

CLOSURES = pytest.mark.parametrize("closure", ["m1", "eddington"])
BLOB = "exp(-((x - 0.3)^2 + y^2 + (z - 1)^2)/0.1)"
CORE = "exp(-(r^2 + (z - 1)^2)/0.05)"
BODY = f"{CORE} > 0.3 ? 1e4 : 0.01"
STEAM = {"model": "wsgg", "h2o": 0.2, "co2": 0.1}


def steady(vessel, temperature=1000, closure="m1", **radiation):
    return merged(
        vessel,
        radiation={"closure": closure, "absorption": 0, **radiation},
        initial={"temperature": temperature},
        time={"end": "steady"},
        output={"rays": 0},
    )


def can(r=16, z=40, theta=1, side=None):
    side = side or wall(0)
    return cylinder(span(r), span(z, 0, 2.5), theta, r_max=side, z_min=side, z_max=side)


def heated(case, heating, density=1):
    return merged(case, gas={"evolve": "temperature", "heating": heating}, initial={"density": density})


def integral(fields, values):
    rings = np.diff(fields["r_faces"] ** 2) / 2
    return np.einsum("krz,k,r,z", values, np.diff(fields["theta_faces"]), rings, np.diff(fields["z_faces"]))


def overrides(*settings):
    return [word for setting in settings for word in ("--set", setting)]


def solve(lantern, case, *args, **options):
    result = lantern.run(case, *args, **options)
    assert result.summary["status"] == "steady"
    assert result.summary["energy_error"] <= result.summary["imbalance"] <= 1e-8
    assert result.last["radiation_energy"].min() > 0
    return result


def solve_in_balance(lantern, case):
    """What the gas loses, cell by cell, must be what the walls get."""
    result = solve(lantern, case)
    lost = -integral(result.last, result.last["radiative_heating"])
    assert result.summary["radiated_power"] == pytest.approx(lost, rel=1e-7)
    return result


@pytest.mark.parametrize(
    ("absorption", "scattering", "most"), [(0.01, 0, 1200), (1, 0, 800), (1000, 0, 100), (0.01, 1000, 700)]
)
def test_any_optical_radius_converges(lantern, absorption, scattering, most):
    case = steady(can(), absorption=absorption, scattering=scattering)
    assert solve_in_balance(lantern, case).summary["evaluations"] <= most


@pytest.mark.parametrize(("absorption", "scattering"), [(0.01, 0), (1, 0), (1000, 0), (0.01, 1000)])
@pytest.mark.parametrize("rings", [16, 128])
def test_the_eddington_closure_costs_the_same_on_any_grid(lantern, absorption, scattering, rings):
    case = steady(
        can(rings, 5 * rings // 2), closure="eddington", absorption=absorption, scattering=scattering
    )
    assert solve_in_balance(lantern, case).summary["evaluations"] <= 5


@pytest.mark.parametrize(
    ("grid", "most"),
    [
        ({"r": span(17), "z": span(37, 0, 2.5)}, 1000),
        ({"r": span(16, stretch=0.1), "z": span(40, 0, 2.5, stretch=8)}, 1000),
        ({"r": span(7), "z": span(11, 0, 2.5), "theta": {"cells": 29}}, 1000),
        ({"r": span(8), "z": span(12, 0, 2.5), "theta": span(6, 0, 0.1)}, 5500),
    ],
    ids=["prime", "stretched", "prime through the axis", "wedge"],
)
def test_awkward_grids_converge(lantern, grid, most):
    case = merged(steady(can(), f"600 + 1400*{BLOB}", absorption=f"1 + {BLOB}"), grid=grid)
    assert solve_in_balance(lantern, case).summary["evaluations"] <= most


def test_it_is_where_marching_ends(lantern):
    case = steady(
        can(8, 20, side=wall(300, 0.7)), f"600 + 1400*{CORE}", absorption=f"1 + 5*{CORE}", scattering=1
    )
    marched = lantern.run(case | {"time": {"steps": 3000, "scheme": "pd-ars"}}).last["radiation_energy"]
    assert solve(lantern, case).last["radiation_energy"] == pytest.approx(marched, rel=1e-3)


def test_and_midpoint_ends_there_at_second_order(lantern):
    gaps = []
    for rings in (16, 32):
        vessel = can(rings, 2 * rings, side=wall(300, 0.7))
        case = steady(vessel, f"600 + 1400*{CORE}", absorption=f"1 + 5*{CORE}", scattering=1)
        marched = lantern.run(case | {"time": {"end": 15 / C}}).last["radiation_energy"]
        gaps.append(np.abs(marched / solve(lantern, case).last["radiation_energy"] - 1).mean())
    assert gaps[1] < min(1.5e-3, gaps[0] / 2**1.7)


@CLOSURES
@pytest.mark.parametrize("depth", [20, 1e4])
def test_an_opaque_slab_passes_the_diffusive_flux(lantern, closure, depth):
    case = steady(tube(16, z_min=wall(1000), z_max=wall(0)), 0, closure, scattering=depth)
    flux = solve(lantern, case).last["walls/z_max/net_flux"].item()
    assert flux == pytest.approx(SIGMA * 1000**4 / (1 + 0.75 * depth), rel=0.02)


def test_a_beam_fades_by_beers_law(lantern):
    window = {
        "where": "r < 0.5",
        "type": "fixed",
        "temperature": 0,
        "radiation_energy": 1,
        "radiation_flux_z": C,
    }
    # With half the rings, the smear of the beam's edge reaches the axis before the exit, and adds 3% there.
    vessel = cylinder(span(32), span(32), r_max=OPEN, z_min=[window, OPEN], z_max=OPEN)
    last = solve(lantern, steady(vessel, 0, absorption=1)).last
    assert last["radiation_energy"][0, 0] == pytest.approx(np.exp(-last["z"]), rel=0.01)
    assert last["walls/z_max/net_flux"][0, 0] == pytest.approx(C / np.e, rel=0.01)


@CLOSURES
def test_an_opaque_cloud_converges(lantern, closure):
    solve_in_balance(
        lantern, steady(can(), closure=closure, absorption=0.01, scattering=f"{CORE} > 0.1 ? 1000 : 0")
    )


@CLOSURES
def test_an_opaque_hot_body_converges(lantern, closure):
    result = solve_in_balance(lantern, steady(can(), closure=closure, absorption=BODY))
    assert result.summary["counters"]["negative_energy"] == 0


def test_a_shadow_converges(lantern):
    window = {
        "where": "r < 0.4",
        "type": "fixed",
        "temperature": 0,
        "radiation_energy": 1,
        "radiation_flux_z": C,
    }
    vessel = cylinder(span(16), span(40, 0, 2.5), r_max=OPEN, z_min=[window, OPEN], z_max=OPEN)
    solve_in_balance(lantern, steady(vessel, 0, absorption="r < 0.2 && abs(z - 1) < 0.2 ? 1000 : 0.1"))


def test_flame_d_converges_with_the_eddington_closure(lantern):
    settings = ("radiation.closure=eddington", "grid.r.cells=32", "grid.z.cells=80", "output.rays=0")
    result = solve(lantern, CONFIGS / "flame_d.yaml", *overrides(*settings))
    assert result.summary["radiated_power"] == pytest.approx(825, rel=0.05)  # by exact transport


def test_the_dusty_disc_radiates_its_heating(lantern):
    result = solve(
        lantern,
        CONFIGS / "dusty_disc.yaml",
        *overrides("grid.r.cells=48", "grid.z.cells=32", "output.rays=0"),
    )
    au = 1.496e11
    accretion_power = 1.5 * 1.327e20 * 6e14 * (1 / (0.5 * au) - 1 / (4 * au)) / 2  # of the upper half
    assert result.summary["radiated_power"] == pytest.approx(accretion_power, rel=0.01)


@CLOSURES
@pytest.mark.parametrize(
    "means", [{"absorption": STEAM}, {"absorption": f"1 + 5*{CORE}", "means": "effective"}]
)
def test_real_gases_converge(lantern, closure, means):
    solve_in_balance(lantern, steady(can(8, 20, side=wall(600, 0.8)), f"600 + 1400*{CORE}", closure, **means))


@pytest.mark.parametrize("exponent", [0, 2, -3.5])
def test_heated_gas_follows_radiative_diffusion(lantern, exponent):
    """With opacity k T^n, the integral of 16 sigma T^(3 - n) / 3k dT falls as Q z^2 / 2 from the middle."""
    heating, k = 2000, 300 / 1000**exponent
    law = {"model": "power_law", "coefficient": k, "temperature_exponent": exponent}
    last = solve(lantern, heated(steady(tube(64, z_max=wall(800)), absorption=law), heating)).last
    potential = 16 * SIGMA * last["temperature"][0, 0] ** (4 - exponent) / (3 * k * (4 - exponent))
    assert potential[0] - potential[48] == pytest.approx(
        heating * (last["z"][48] ** 2 - last["z"][0] ** 2) / 2, rel=0.01
    )
    assert last["walls/z_max/net_flux"].item() == pytest.approx(heating, rel=1e-7)


def test_groups_in_equilibrium_shed_the_heating(lantern):
    result = solve(lantern, heated(steady(can(8, 20, side=wall(500)), absorption=STEAM), 1e4))
    assert result.summary["radiated_power"] == pytest.approx(1e4 * 2.5 * np.pi, rel=1e-7)
    assert result.last["radiative_heating"] == pytest.approx(-1e4, rel=1e-6)


@pytest.mark.sanitize
def test_a_sealed_box_keeps_its_energy(lantern):
    density = 1e-9  # so that gas and light hold about as much
    result = solve(
        lantern, heated(steady(cylinder(span(4), span(6), 4), "500 + 1000*z", absorption=1), 0, density)
    )
    start = result.first["temperature"]
    capacity = density * R_GAS / 0.02897 / 0.4
    energy = integral(result.first, capacity * start + A_RAD * start**4) / np.pi
    end = result.last["temperature"]
    assert capacity * end + A_RAD * end**4 == pytest.approx(energy, rel=1e-6)


@pytest.mark.parametrize("temperature", [0, 1000])
def test_no_power_flows_in_an_isothermal_box(lantern, temperature):
    case = steady(can(8, 20, side=wall(temperature)), temperature, absorption=1)
    last = solve(lantern, merged(case, initial={"radiation_temperature": 500})).last
    assert last["radiation_energy"] == pytest.approx(A_RAD * temperature**4, rel=1e-10, abs=1e-90)


@pytest.mark.parametrize(
    "case",
    [
        heated(steady(cylinder(span(4), span(6)), absorption=1), 1e4),
        heated(steady(can(4, 6)), 1e4),
        merged(steady(can(4, 6), absorption=1), solver={"steady_tolerance": 1e-30}),
    ],
    ids=["heat with no way out", "heat in clear gas", "below round-off"],
)
def test_a_hopeless_solve_gives_up_early(lantern, case):
    result = lantern.run(case, status=3)
    assert "did not converge" in result.stderr
    assert "stopped falling" in result.stderr
    assert result.summary["evaluations"] < 10000


def test_an_interrupted_solve_resumes(lantern):
    case = merged(steady(can(), absorption=1), output={"checkpoints": True})
    stopped = lantern.run(case, "--walltime", "00:00:00", status=75)
    resumed = solve(lantern, case, "--output", stopped.directory, "--resume")
    assert resumed.last["radiation_energy"] == pytest.approx(
        solve(lantern, case).last["radiation_energy"], rel=1e-6
    )


@pytest.mark.parametrize(("ranks", "split"), [(2, {"theta": 2}), (4, {"r": 2, "z": 2})])
def test_any_split_gives_the_same_bits(lantern, ranks, split):
    case = steady(can(13, 15, 21), f"600 + 1400*{BLOB}", absorption=f"3 + {BLOB}")
    alone = solve(lantern, case)
    shared = solve(lantern, merged(case, parallel={"ranks": split}), ranks=ranks)
    assert np.array_equal(alone.last["radiation_energy"], shared.last["radiation_energy"])


@pytest.mark.large
@pytest.mark.parametrize(
    ("absorption", "scattering", "most"), [(0.01, 0, 10000), (1, 0, 6500), (1000, 0, 400), (0.01, 1000, 1400)]
)
def test_fine_grids_converge(lantern, absorption, scattering, most):
    case = steady(can(128, 320), absorption=absorption, scattering=scattering)
    assert solve_in_balance(lantern, case).summary["evaluations"] <= most


@pytest.mark.parametrize("rings", [32, pytest.param(128, marks=pytest.mark.large)])
def test_marching_with_ten_times_the_work_has_not_got_as_far(lantern, rings):
    """A step of marching takes two evaluations. Each run is judged by its own last snapshot."""
    case = steady(can(rings, 5 * rings // 2), absorption=0.01, scattering=100)
    solved = solve(lantern, case)
    marched = lantern.run(case | {"time": {"steps": 10 * solved.summary["evaluations"] // 2}})

    def imbalance(result):
        return abs(
            integral(result.last, result.last["radiative_heating"]) / result.summary["radiated_power"] + 1
        )

    assert imbalance(solved) < 1e-8
    assert imbalance(marched) > 1e-2


@pytest.mark.parametrize("closure", ["transport", "eddington"])
def test_thick_groups_in_equilibrium_converge_together(lantern, closure):
    steam = STEAM | {"pressure": 3e6}
    result = solve(lantern, heated(steady(can(8, 8, side=wall(500)), 900, closure, absorption=steam), 1e4))
    assert result.summary["radiated_power"] == pytest.approx(1e4 * 2.5 * np.pi, rel=1e-7)
    assert result.summary["evaluations"] <= 50


@pytest.mark.parametrize("outside", [0, 10])
def test_gas_with_no_heat_cools_to_its_walls(lantern, outside):
    """The first steps overshoot to negative E, where this opacity would be infinite."""
    law = {"model": "power_law", "coefficient": 3e3, "temperature_exponent": -1}
    case = heated(steady(can(6, 7, side=wall(outside)), "1000 + 2000*r", "transport", absorption=law), 0)
    assert solve(lantern, case).last["temperature"] == pytest.approx(outside, rel=1e-5, abs=1e-9)


def test_gas_too_thin_to_matter_still_finds_its_temperature(lantern):
    case = heated(steady(can(4, 4, side=wall(100)), 1e5, "transport", absorption=1e-30), 0)
    assert solve(lantern, case).last["temperature"] == pytest.approx(100, rel=1e-6)


def test_a_stalled_m1_solve_names_transport(lantern):
    result = lantern.run(steady(tube(200, z_min=wall(1500), z_max=wall(500))), status=3)
    assert "radiation.closure: transport" in result.stderr
