"""Transport at the pace of the gas, against closed forms."""

import numpy as np
import pytest
from scipy.special import j0, jn_zeros

from lantern_verification.cases import (
    A_RAD,
    CONFIGS,
    OPEN,
    R_GAS,
    SIGMA,
    C,
    cylinder,
    fixed,
    merged,
    span,
    tube,
    wall,
)

SPECIFIC_HEAT = R_GAS / 0.02897 / 0.4


def in_time(vessel, end, temperature, density=1, evolve="temperature", **radiation):
    return merged(
        vessel,
        gas={"evolve": evolve},
        radiation={"closure": "transport", **radiation},
        initial={"temperature": temperature, "density": density},
        time={"end": end},
    )


def can(r, z, theta=1, side=None):
    side = side or wall(0)
    return cylinder(span(r), span(z), theta, r_max=side, z_min=side, z_max=side)


@pytest.mark.parametrize("evolve", ["temperature", "flow"])
def test_thin_gas_cools_by_its_closed_form(lantern, evolve):
    start, opacity = 1500, 1e-3
    density = 1 if evolve == "temperature" else 1e-5
    cooling_time = density * SPECIFIC_HEAT / (4 * opacity * SIGMA * start**3)
    result = lantern.run(in_time(can(4, 4), 10 * cooling_time, start, density, evolve, absorption=opacity))
    assert result.last["temperature"] == pytest.approx(
        start / 31 ** (1 / 3), rel=0.001 if density == 1 else 0.005
    )
    assert result.summary["energy_error"] < 1e-7
    assert result.summary["steps"] < (100 if density == 1 else 600)


def test_gas_that_holds_little_of_the_energy_is_followed_too(lantern):
    case = in_time(
        can(4, 4),
        1e-3 * 3 * SPECIFIC_HEAT / (4e-3 * SIGMA * 1500**3),
        1500,
        "z < 0.5 ? 1e6 : 1e-3",
        absorption="z < 0.5 ? 0 : 1e-3",
    )
    assert lantern.run(case).last["temperature"][..., 2:] == pytest.approx(1500 / 10 ** (1 / 3), rel=0.007)


def test_light_that_holds_little_of_the_energy_is_followed_too(lantern):
    case = merged(
        in_time(cylinder(span(2), span(2)), 1e-2, 1200, absorption=1e-6), initial={"radiation_temperature": 0}
    )
    exact = A_RAD * 1200**4 * -np.expm1(-C * 1e-8)
    assert lantern.run(case).last["radiation_energy"] == pytest.approx(exact, rel=0.002)


@pytest.mark.parametrize(("depth", "amplitude"), [(1e3, 1e-2), (1e6, 1e-4)])
def test_an_opaque_bessel_mode_decays_by_diffusion(lantern, depth, amplitude):
    zero = jn_zeros(0, 1)[0]
    rate = 16 * SIGMA * 1000**3 * zero**2 / (3 * depth * SPECIFIC_HEAT)
    series = " + ".join(
        f"({(-0.25 * zero**2) ** n / np.prod(np.arange(1, n + 1)) ** 2})*r^{2 * n}" for n in range(10)
    )
    vessel = cylinder(span(32), span(1), r_max=wall(1000))
    last = lantern.run(in_time(vessel, 2 / rate, f"1000*(1 + {amplitude}*({series}))", absorption=depth)).last
    left = (last["temperature"].ravel()[0] / 1000 - 1) / (amplitude * j0(zero * last["r"][0]))
    assert -np.log(left) == pytest.approx(2, rel=0.008)


def test_a_marshak_wave_enters_cold_matter(lantern):
    """The self-similar front of an opacity that falls as T^-3 is 1.47 mm deep."""
    hot = 1.1604448449e7
    law = {"model": "power_law", "coefficient": 3e4 * hot**3, "temperature_exponent": -3}
    case = in_time(tube(60, 0, 0.0066, z_min=wall(hot)), 1e-8, 1e-3 * hot, 2087.9373766, absorption=law)
    result = lantern.run(merged(case, gas={"gamma": "5/3", "molar_mass": 1e-3}))
    temperature = result.last["temperature"].ravel()
    assert np.interp(-0.1 * hot, -temperature, result.last["z"]) == pytest.approx(1.47e-3, rel=0.02)
    assert result.summary["steps"] < 500
    assert result.summary["energy_error"] < 1e-7


@pytest.mark.sanitize
def test_a_closed_box_keeps_its_energy(lantern):
    steam = {"model": "wsgg", "h2o": 0.2, "co2": 0.1}
    case = in_time(
        can(4, 6, side=wall(0, 0)), 3, "600 + 1400*z*r", absorption=steam, scattering="r < 0.5 ? 100 : 0"
    )
    result = lantern.run(case)
    total = result.history["gas_energy"] + result.history["radiation_energy"]
    assert total == pytest.approx(total[0], rel=1e-8)
    assert np.ptp(result.last["temperature"]) < 0.7 * np.ptp(result.first["temperature"])


def test_a_long_run_ends_at_the_steady_state(lantern):
    case = merged(in_time(can(6, 6, side=wall(400, 0.7)), 1e4, 300, absorption=2), gas={"heating": "1e4*r"})
    case = merged(case, radiation={"directions": {"polar": 16, "azimuth": 16}})
    steady = lantern.run(merged(case, time={"end": "steady"})).last
    result = lantern.run(case)
    assert result.last["temperature"] == pytest.approx(steady["temperature"], rel=1e-6)
    assert result.last["walls/r_max/net_flux"] == pytest.approx(steady["walls/r_max/net_flux"], rel=1e-5)
    assert result.summary["energy_error"] < 1e-7


def test_a_beam_pushes_the_gas_that_scatters_it(lantern):
    energy, opacity, end = 1e-3, 1e-3, 1e-6
    window = {
        "type": "open",
        "radiation": fixed({"temperature": 0, "radiation_energy": energy, "radiation_flux_z": C * energy}),
    }
    case = in_time(
        tube(8, z_min=window, z_max=OPEN), end, 300, 1e-4, "flow", absorption=0, scattering=opacity
    )
    last = lantern.run(case).last
    push = opacity * energy * np.exp(-opacity * last["z"])
    assert last["velocity_z"].ravel() == pytest.approx(push * end / 1e-4, rel=0.003)


def test_a_beam_does_not_push_gas_that_is_clear(lantern):
    window = {
        "type": "open",
        "radiation": fixed({"temperature": 0, "radiation_energy": 1, "radiation_flux_z": C}),
    }
    case = in_time(tube(4, z_min=window, z_max=OPEN), 1e-4, 300, 1e-35, "flow", absorption=0)
    assert abs(lantern.run(case).last["velocity_z"]).max() < 1e-9


def lumpy(evolve, steps):
    blob = "exp(-((x - 0.3)^2 + y^2 + (z - 0.4)^2)/0.1)"
    law = {"model": "power_law", "coefficient": 3e8, "density_exponent": 1, "temperature_exponent": -1}
    case = in_time(
        can(4, 4, 4, wall("500 + 1e3*t", 0.7)),
        1,
        f"800 + 900*{blob}",
        f"1e-5 + 1e-4*{blob}",
        evolve,
        absorption=law,
    )
    return merged(
        case, radiation={"directions": {"polar": 4, "azimuth": 8}}, output={"checkpoints": True}
    ) | {"time": {"steps": steps}}


@pytest.mark.parametrize("evolve", ["temperature", "flow"])
def test_resumed_and_split_runs_have_the_same_bits(lantern, evolve):
    whole = lantern.run(lumpy(evolve, 30)).last
    half = lantern.run(lumpy(evolve, 20))
    earlier = half.last["temperature"]
    split = merged(lumpy(evolve, 30), parallel={"ranks": {"z": 2}})
    resumed = lantern.run(split, "--output", half.directory, "--resume", ranks=2).last
    assert abs(whole["temperature"] / earlier - 1).max() > 0.01
    for name in ("time", "temperature", "radiation_energy", "walls/r_max/net_flux"):
        assert np.array_equal(whole[name], resumed[name])


@pytest.mark.gpu
@pytest.mark.parametrize("evolve", ["temperature", "flow"])
def test_the_gpu_agrees_with_the_cpu(lantern, evolve):
    case = lumpy(evolve, 1) | {"time": {"step": 1e-5, "steps": 10}}
    cpu, gpu = (lantern.run(case, "--device", device).last for device in ("cpu", "cuda"))
    assert gpu["temperature"] == pytest.approx(cpu["temperature"], rel=1e-6)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"time": {"end": 1e-8}}, "not much longer than"),
        (
            {"time": {"end": 1e-6}, "initial": {"density": 1e-3 * A_RAD * 1500**3 / SPECIFIC_HEAT}},
            "the energy changes within",
        ),
        ({"gas": {"evolve": "flow"}, "initial": {"velocity_theta": "1e7*r"}}, "would shift the light"),
    ],
)
def test_it_stops_where_m1_is_needed(lantern, changes, cause):
    stderr = lantern.run(merged(in_time(can(4, 4), 1, 1500, absorption=1), **changes), status=3).stderr
    assert cause in stderr and "m1" in stderr


def test_check_names_transport_for_real_air(lantern):
    case = in_time(can(16, 16), 2, 1500, absorption=1)
    assert "error estimate" in lantern("check", lantern.write(case)).stdout
    assert (
        "closure: transport"
        in lantern("check", lantern.write(merged(case, radiation={"closure": "m1"}))).stdout
    )


def test_solids_and_conducting_walls_are_in_the_books(lantern):
    case = in_time(can(6, 6, side=wall(300, 0.8) | {"conductance": 50}), 2, 1500, absorption=2)
    result = lantern.run(
        case | {"solids": [{"name": "load", "where": "r < 0.5 && z < 0.5", "temperature": 400}]}
    )
    assert result.summary["energy_error"] < 1e-7
    assert result.summary["solids"]["load"]["power"] > 0


def test_a_solid_is_not_heated_from_within(lantern):
    case = merged(
        in_time(cylinder(span(4), span(4), r_max=wall(0, 0)), 1, 300, absorption=1, source=2e3),
        gas={"heating": 1e3},
        solids=[{"name": "plug", "where": "z < 0.5", "temperature": 300, "emissivity": 0}],
    )
    result = lantern.run(case)
    assert np.ptp(result.history["gas_energy"]) == pytest.approx(3e3 * np.pi / 2, rel=1e-7)
    assert result.summary["energy_error"] < 1e-12


@pytest.mark.parametrize("absorption", [1e-4, "r < 0.5 && z < 0.7 ? 30 : 0"], ids=["thin", "beside a vacuum"])
def test_gas_between_mirrors_evens_out(lantern, absorption):
    """Some rays there meet next to nothing."""
    case = in_time(
        cylinder(span(4), span(3)),
        1e6,
        "1000 + 600*z",
        absorption=absorption,
        directions={"polar": 4, "azimuth": 8},
    )
    result = lantern.run(case)
    gas = np.s_[0, :, :] if absorption == 1e-4 else np.s_[0, :2, :2]
    assert result.last["temperature"][gas] == pytest.approx(result.first["temperature"][gas].mean(), rel=1e-5)


def test_thin_gas_in_a_box_of_mirrors_does_not_crawl(lantern):
    """Every ray samples the whole box, so the light is that of the mean emission."""
    case = in_time(
        cylinder(span(8), span(4), 4),
        1,
        "1000*(1 + 0.3*cos(pi*z) + 0.3*x)^0.25",
        absorption=1e-3,
        directions={"polar": 8, "azimuth": 12},
    )
    result = lantern.run(case)
    assert result.last["radiation_energy"] == pytest.approx(A_RAD * 1000**4, rel=3e-4)
    assert result.summary["sweeps"] < 300 * result.summary["steps"]


def test_a_brief_flash_is_not_stepped_over(lantern):
    """Thin gas takes 4 kappa sigma T^4 from walls that are all alike."""
    flash = wall("1500*exp(-((t - 70)/0.5)^2/4)")
    result = lantern.run(in_time(can(2, 2, side=flash), 75, 10, 1e-3, absorption=1e-4))
    taken = 4e-4 * SIGMA * 1500**4 * 0.5 * np.sqrt(np.pi)
    assert result.last["temperature"] == pytest.approx(10 + taken / (1e-3 * SPECIFIC_HEAT), rel=0.007)


BEAM = fixed({"temperature": 0, "radiation_energy": 1e3 / C, "radiation_flux_z": 1e3})


def test_gas_that_darkens_as_it_warms_takes_no_more_than_the_beam(lantern):
    law = {"model": "power_law", "coefficient": 1, "temperature_exponent": 3}
    result = lantern.run(in_time(tube(8, z_min=BEAM, z_max=OPEN), 1e-3, 2, 1e-3, absorption=law))
    assert 0.5 < (result.last["temperature"].mean() - 2) * SPECIFIC_HEAT / 1e3 < 1
    assert result.summary["steps"] < 60


def test_cold_opaque_cells_take_all_of_a_weak_beam(lantern):
    last = lantern.run(in_time(tube(8, z_min=BEAM), 1, 3, 1e4, absorption=1e3)).last
    assert last["temperature"].mean() - 3 == pytest.approx(1e3 / (1e4 * SPECIFIC_HEAT), rel=0.002)


def test_a_half_space_cools_through_a_skin_far_thinner_than_a_cell(lantern):
    """The flux of conduction from a half-space whose surface has been cooled by 10 K."""
    opacity, density, end = 1e4, 100, 10
    last = lantern.run(in_time(tube(8, z_min=wall(990)), end, 1000, density, absorption=opacity)).last
    conductivity = 16 * SIGMA * 995**3 / (3 * opacity)
    exact = 10 * np.sqrt(conductivity * density * SPECIFIC_HEAT / (np.pi * end))
    assert last["walls/z_min/net_flux"].item() == pytest.approx(exact, rel=0.05)


def test_a_disc_cools_through_the_condensation_of_its_dust(lantern):
    """There the opacity falls as T^-24, so that the gas emits more as it cools."""
    settings = ["grid.r.cells=12", "grid.z.cells=12", "constants.column=3e4", "gas.heating=0"]
    settings += ["initial.temperature=2500", "time.end=1e7", "radiation.closure=transport"]
    settings += ["radiation.directions={polar: 4, azimuth: 8}"]
    result = lantern.run(
        CONFIGS / "dusty_disc.yaml", *(word for each in settings for word in ("--set", each))
    )
    assert result.last["temperature"][0, :, 0].max() < 1400
    assert result.summary["steps"] < 600
    assert result.summary["energy_error"] < 1e-7
