"""The transport closure, against Monte Carlo, closed forms and diffusion."""

import csv
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from lantern_verification.cases import (
    A_RAD,
    CONFIGS,
    PERIODIC,
    REFLECT,
    SIGMA,
    C,
    cylinder,
    merged,
    span,
    tube,
    wall,
)
from lantern_verification.problem import order
from lantern_verification.walls import BLACK_BODY, HOT, finite_flux, transport_flux

MONTE_CARLO = Path(__file__).parent / "monte_carlo"
BLOB = "exp(-((x - 0.3)^2 + y^2 + (z - 0.4)^2)/0.1)"


def steady(vessel, temperature=HOT, **radiation):
    return merged(vessel, radiation=radiation, initial={"temperature": temperature}, time={"end": "steady"})


def heated(case, heating):
    return merged(case, gas={"evolve": "temperature", "heating": heating}, initial={"density": 1})


def weights(fields, block=None):
    """Of an integral over theta, over r dr and over z, within a block."""
    faces = {axis: fields[f"{axis}_faces"] for axis in ("theta", "r", "z")}
    for axis in faces if block else ():
        faces[axis] = np.clip(faces[axis], float(block[f"{axis}_from"]), float(block[f"{axis}_to"]))
    return np.diff(faces["theta"]), np.diff(faces["r"] ** 2) / 2, np.diff(faces["z"])


def solve(lantern, case, *args, **options):
    result = lantern.run(case, *args, **options)
    summary, last = result.summary, result.last
    assert summary["status"] == "steady"
    assert summary["energy_error"] <= summary["imbalance"] <= 1e-8
    assert min(last[name].min() for name in last if name.endswith(("energy", "incident_flux"))) >= 0
    return result


def block_integral(result, block):
    name, last = block["quantity"], result.last
    theta, r, z = weights(last, block)
    if name in last:
        return np.einsum("krz,k,r,z", last[name], theta, r, z)
    if name.startswith("solids/"):
        return result.summary["solids"][name.removeprefix("solids/")]["power"]
    along = {"r_min": last["r_faces"][0] * z, "r_max": last["r_faces"][-1] * z}.get(name, r)
    return theta @ last[f"walls/{name}/net_flux"] @ along


def monte_carlo_errors(result, name):
    """Each quantity's L1 error, less twice the noise."""
    errors, sizes = defaultdict(float), defaultdict(float)
    with open(MONTE_CARLO / f"{name}.csv", newline="") as file:
        for block in csv.DictReader(file):
            exact = float(block["integral"])
            errors[block["quantity"]] += abs(block_integral(result, block) - exact) - 2 * float(
                block["noise"]
            )
            sizes[block["quantity"]] += abs(exact)
    return {quantity: error / sizes[quantity] for quantity, error in errors.items()}


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("refractory", 0.001),
        ("scattering", 0.001),
        ("equilibrium", 0.003),
        ("disc", 0.03),
        ("furnace", 0.003),
    ],
)
def test_against_monte_carlo(lantern, name, limit):
    result = solve(lantern, (CONFIGS if name == "furnace" else MONTE_CARLO) / f"{name}.yaml")
    errors = monte_carlo_errors(result, name)
    assert max(errors.values()) < limit
    assert errors["radiation_energy"] < 0.004
    assert result.summary["sweeps"] <= 25
    assert result.summary["angular_error"] < 0.01


def test_forward_scattering_against_monte_carlo(lantern):
    errors = monte_carlo_errors(solve(lantern, MONTE_CARLO / "forward.yaml"), "forward")
    assert errors.pop("z_max") < 0.02  # which little of the light reaches
    assert max(errors.values()) < 0.01


@pytest.mark.parametrize("asymmetry", [0.9, -0.5])
def test_thick_gas_resists_a_flux_by_its_transport_depth(lantern, asymmetry):
    """Milne's problem at both ends of a slab, with an extrapolation length that hardly depends on g."""
    depth = 20
    case = steady(tube(64, z_min=wall(HOT), z_max=wall(0)), 0, scattering=depth / (1 - asymmetry))
    result = solve(lantern, merged(case, radiation={"absorption": 0, "asymmetry": asymmetry}))
    exact = BLACK_BODY / (0.75 * (depth + 2 * 0.712))
    assert result.last["walls/z_max/net_flux"].item() == pytest.approx(exact, rel=1e-3)
    assert result.summary["sweeps"] <= 16


def test_a_radiometer_sees_forward_scattering(lantern):
    vessel = cylinder(span(16), span(16), r_max=wall(0), z_min=wall(HOT), z_max=wall(0))
    gauge = {"name": "roof", "r": 8.5 / 16, "z": 1, "facing": [0, -1, 0]}
    case = steady(vessel, 0, absorption=0.1, scattering=8, asymmetry=0.8)
    result = solve(lantern, merged(case, output={"radiometers": [gauge]}))
    assert result.summary["radiometers"]["roof"] == pytest.approx(
        result.last["walls/z_max/incident_flux"][0, 8], rel=0.005
    )


def test_a_radiometer_sees_only_the_skin_of_thick_cells(lantern):
    """Where T^4 is linear, it reads the value two thirds of a free path ahead. Each is on a face."""
    opacity, turn = 60, np.pi / 8
    gauges = [
        {"name": "out", "r": 0.5, "z": 0.55, "theta": turn / 2, "facing": [1, 0, 0]},
        {"name": "down", "r": 0.55, "z": 1, "theta": turn / 2, "facing": [0, -1, 0]},
        {"name": "round", "r": 0.55, "z": 0.55, "theta": turn, "facing": [0, 0, 1]},
        {"name": "back", "r": 0.55, "z": 0.55, "theta": turn, "facing": [0, 0, -1]},
    ]
    vessel = cylinder(span(10), span(10), 16, r_max=wall(0), z_min=wall(0), z_max=wall(0))
    case = steady(vessel, "1000*(2.6 - r - z + 0.5*sin(theta))^0.25", absorption=opacity)
    seen = solve(lantern, merged(case, output={"radiometers": gauges})).summary["radiometers"]
    for gauge in gauges:
        r, z, theta = gauge["r"], gauge["z"], gauge["theta"]
        rise = np.dot(gauge["facing"], [-1, -1, 0.5 * np.cos(theta) / r]) * 2 / (3 * opacity)
        assert seen[gauge["name"]] == pytest.approx(
            BLACK_BODY * (2.6 - r - z + 0.5 * np.sin(theta) + rise), rel=0.004
        )


@pytest.mark.parametrize(("opacity", "emissivity"), [(0.1, 1), (1, 0.5)])
def test_an_infinite_cylinder_converges_at_second_order(lantern, opacity, emissivity):
    sizes, exact = (8, 16, 32, 256), BLACK_BODY * transport_flux(opacity, emissivity)
    cases = [steady(cylinder(span(n), span(1), r_max=wall(0, emissivity)), absorption=opacity) for n in sizes]
    errors = [abs(solve(lantern, case).last["walls/r_max/net_flux"].item() / exact - 1) for case in cases]
    assert errors[2] < 1e-4
    assert order(sizes[:3], errors[:3]) > 1.9
    assert order(sizes[2:], errors[2:]) > 1.9


def finite_cylinder_errors(lantern, opacity, rings, **radiation):
    vessel = cylinder(span(rings), span(rings), r_max=wall(0), z_min=REFLECT, z_max=wall(0))
    last = solve(lantern, steady(vessel, absorption=opacity, **radiation)).last
    flux = last["walls/r_max/traced_flux"][0]
    return abs(flux / (BLACK_BODY * finite_flux(opacity, last["z_faces"])) - 1)


@pytest.mark.parametrize(
    ("opacity", "limit", "sizes", "least_order"),
    [(0.1, 4e-4, (4, 8, 16), 1.9), (1, 7e-4, (4, 8, 16), 1.8), (5, 1.6e-3, (32, 64), 1.55)],
)
def test_a_finite_cylinder_converges(lantern, opacity, limit, sizes, least_order):
    """The flux has an infinite slope in the corner, so the face there is the worst, and of first order.
    Thick gas nears second order only once its skin is well resolved."""
    assert finite_cylinder_errors(lantern, opacity, 64).max() < limit
    many = {"polar": 64, "azimuth": 512}
    errors = [finite_cylinder_errors(lantern, opacity, n, directions=many).mean() for n in sizes]
    assert order(sizes, errors) > least_order


@pytest.mark.parametrize(("opacity", "least_order"), [(0.1, 1.8), (1, 1.9)])
def test_the_chosen_directions_keep_up_with_the_grid(lantern, opacity, least_order):
    sizes = (8, 64)
    errors = [finite_cylinder_errors(lantern, opacity, n).mean() for n in sizes]
    assert order(sizes, errors) > least_order
    assert errors[-1] < 3.5e-5


@pytest.mark.parametrize("opacity", [0.1, 1])
def test_a_finer_grid_still_gets_enough_directions(lantern, opacity):
    assert finite_cylinder_errors(lantern, opacity, 160).max() < 1.2e-3


@pytest.mark.parametrize("depth", [100, 300, 1e4, 1e6])
def test_a_heated_rod_follows_diffusion(lantern, depth):
    """Milne's problem puts the wall 0.7104 mean free paths further out. The first is on clear cells."""
    heating = 1e4
    last = solve(
        lantern, heated(steady(cylinder(span(64), span(1), r_max=wall(0)), absorption=depth), heating)
    ).last
    exact = heating / C * (0.75 * depth * (1 - last["r"] ** 2) + 1.5 * 0.7104)
    assert last["radiation_energy"].ravel() == pytest.approx(exact, abs=0.003 * exact[0])
    assert last["radiation_flux_r"].ravel() == pytest.approx(heating * last["r"] / 2, abs=0.007 * heating)


@pytest.mark.parametrize("cold", [300, 0])
def test_a_slab_of_kramers_opacity_follows_diffusion(lantern, cold):
    """Its conductivity goes as T^6.5, so T^7.5 is linear."""
    law = {"model": "power_law", "coefficient": 1e16, "density_exponent": 1, "temperature_exponent": -3.5}
    last = solve(
        lantern, heated(steady(tube(16, z_min=wall(1000), z_max=wall(cold)), absorption=law), 0)
    ).last
    exact = (1000**7.5 * (1 - last["z"]) + cold**7.5 * last["z"]) ** (1 / 7.5)
    assert last["temperature"].ravel() == pytest.approx(exact, rel=0.004)


def test_the_number_of_sweeps_does_not_grow_with_the_grid(lantern):
    def sweeps(cells):
        vessel = cylinder(
            span(cells), span(2 * cells, 0, 2), r_max=wall(500, 0.5), z_min=wall(1500), z_max=wall(0)
        )
        case = steady(vessel, absorption=0.1, scattering=10, directions={"polar": 16, "azimuth": 16})
        return solve(lantern, case).summary["sweeps"]

    assert sweeps(64) <= sweeps(16) + 1 <= 15


def test_the_angular_error_is_what_it_says(lantern):
    floor = wall("300 + 1200*(r < 0.5)")
    case = steady(
        cylinder(span(16), span(32, 0, 2), r_max=wall(0), z_min=floor, z_max=wall(0)), 0, absorption=0.1
    )
    few, many = (
        solve(lantern, merged(case, radiation={"directions": {"polar": polar, "azimuth": polar}}))
        for polar in (32, 256)
    )
    assert few.summary["directions"] == {"polar": 32, "azimuth": 32}
    flux, exact = (result.last["walls/r_max/net_flux"] for result in (few, many))
    assert 0.3 < few.summary["angular_error"] / (abs(flux - exact).sum() / exact.sum()) < 5


def lumpy(theta=12, **sides):
    """With an opaque cloud off the axis, and everything that makes one cell depend on another."""
    sides = {"r_max": wall(500, 0.6), "z_min": wall(900, 0.8), "z_max": wall(300)} | sides
    inner = 0.2 if "r_min" in sides else 0
    return steady(
        cylinder(span(6, inner, stretch=0.5), span(7), theta, **sides),
        f"800 + 900*{BLOB}",
        absorption=f"1 + {BLOB}",
        scattering=f"{BLOB} > 0.6 ? 100 : 1",
        directions={"polar": 12, "azimuth": 16},
    )


LUMPY = {
    "walls": lumpy(),
    "few cells in theta": lumpy(5, z_max=REFLECT),
    "axisymmetric annulus": lumpy(1, r_min=REFLECT, z_min=REFLECT),
    "periodic": lumpy(6, z_min=PERIODIC, z_max=PERIODIC),
    "mirrors in r": lumpy(6, r_min=REFLECT, r_max=[{"where": "z < 0.5", **REFLECT}, wall(400)]),
    "trapped": merged(
        lumpy(4, r_min=wall(600, 0.7), r_max=REFLECT, z_min=REFLECT, z_max=REFLECT),
        radiation={"absorption": f"0.01 + 0.1*{BLOB}", "scattering": 0.01},
    ),
    "forward": merged(lumpy(6, z_min=REFLECT), radiation={"asymmetry": "0.3 + 0.6*x"}),
    "equilibrium": merged(
        heated(lumpy(4), "1e5*(1 + y)"), radiation={"absorption": {"model": "wsgg", "h2o": 0.3, "co2": 0.1}}
    ),
}
LUMPY["chosen directions"] = lumpy(96, z_min=REFLECT)
del LUMPY["chosen directions"]["radiation"]["directions"]
LUMPY["axisymmetric annulus"]["radiation"]["scattering"] = "r < 0.5 && z < 0.3 ? 100 : 1"
LUMPY["axisymmetric annulus"]["radiation"]["absorption"] = "1 + r*z"
LUMPY["axisymmetric annulus"]["initial"]["temperature"] = "800 + 900*r*z"
FIELDS = (
    "radiation_energy",
    "radiation_flux_r",
    "radiation_flux_z",
    "radiation_flux_theta",
)


def compared(last):
    """The fields, and the flux on each wall."""
    return [*FIELDS, *(name for name in last if name.endswith("net_flux"))]


@pytest.mark.sanitize
@pytest.mark.parametrize("name", [name for name in LUMPY if name != "equilibrium"])
def test_what_the_gas_loses_the_walls_get(lantern, name):
    result = solve(lantern, LUMPY[name])
    lost = -np.einsum("krz,k,r,z", result.last["radiative_heating"], *weights(result.last))
    assert sum(side["power"] for side in result.summary["walls"].values()) == pytest.approx(lost, rel=1e-7)
    assert result.summary["radiated_power"] == pytest.approx(lost, rel=1e-7)
    for side in result.summary["walls"]:
        assert np.array_equal(*(result.last[f"walls/{side}/{kind}_flux"] for kind in ("net", "traced")))


@pytest.mark.parametrize("name", LUMPY)
def test_any_split_gives_the_same_bits(lantern, name):
    case = LUMPY[name]
    alone = solve(lantern, case)
    others = [solve(lantern, merged(case, parallel={"ranks": {"r": 2, "z": 2}}), ranks=4)]
    others.append(solve(lantern, case, env={"OMP_NUM_THREADS": 3}))
    if case["grid"]["theta"]["cells"] > 1:
        others.append(solve(lantern, merged(case, parallel={"ranks": {"theta": 2}}), ranks=2))
    for other in others:
        assert [
            name for name in compared(alone.last) if not np.array_equal(alone.last[name], other.last[name])
        ] == []


def test_the_last_iterations_need_few_directions(lantern):
    """Given directions are all swept to the end."""
    case = LUMPY["chosen directions"]
    chosen = solve(lantern, case)
    given = solve(lantern, merged(case, radiation={"directions": chosen.summary["directions"]}))
    for name in compared(given.last):
        assert chosen.last[name] == pytest.approx(given.last[name], abs=1e-4 * abs(given.last[name]).max())
    assert chosen.summary["sweeps"] < 0.7 * given.summary["sweeps"]


def on_cells(case, **cells):
    return merged(case, grid={axis: case["grid"][axis] | {"cells": count} for axis, count in cells.items()})


# A GPU takes these in several tiles of z, by one block or by many, and in several of theta.
TILED = {
    "tall": on_cells(lumpy(), z=300),
    "tall, in many directions": merged(
        on_cells(lumpy(), z=70), radiation={"directions": {"polar": 32, "azimuth": 48}}
    ),
    "tall annulus": on_cells(LUMPY["axisymmetric annulus"], r=40, z=1500),
    "many planes": on_cells(lumpy(), z=21, theta=540),
}


def test_threads_that_share_a_sweep_give_the_same_bits(lantern):
    """Small sweeps stay on one thread."""
    one, three = (solve(lantern, TILED["tall"], env={"OMP_NUM_THREADS": count}).last for count in (1, 3))
    assert [field for field in compared(one) if not np.array_equal(one[field], three[field])] == []


@pytest.mark.gpu
@pytest.mark.parametrize("name", LUMPY | TILED)
def test_the_gpu_agrees_with_the_cpu(lantern, name):
    case = (LUMPY | TILED)[name]
    case = merged(case, solver={"steady_tolerance": 1e-10})  # so that where each stops does not show
    cpu, gpu = (solve(lantern, case, "--device", device).last for device in ("cpu", "cuda"))
    noise = 1e-10 * abs(cpu["radiation_flux_z"]).max()  # all that there is in theta, if the case is round
    for field in compared(cpu):
        least = noise if field == "radiation_flux_theta" else 0
        assert gpu[field] == pytest.approx(cpu[field], abs=max(1e-7 * abs(cpu[field]).max(), least))


def test_a_mirror_is_the_other_half(lantern):
    def solved(z, **sides):
        vessel = cylinder(
            span(6), z, 8, **{"r_max": wall(500, 0.6), "z_min": wall(300), "z_max": wall(300)} | sides
        )
        radiation = {"absorption": "1 + x*z^2", "directions": {"polar": 16, "azimuth": 16}}
        return solve(lantern, steady(vessel, 1000, **radiation)).last["radiation_energy"]

    whole = solved(span(12, -1, 1))
    assert solved(span(6), z_min=REFLECT) == pytest.approx(whole[:, :, 6:], rel=1e-7)
    assert solved(span(6, -1, 0), z_max=REFLECT) == pytest.approx(whole[:, :, :6], rel=1e-7)


def test_a_period_is_any_of_many(lantern):
    def solved(periods):
        vessel = cylinder(
            span(6), span(6 * periods, 0, periods), r_max=wall(0, 0.7), z_min=PERIODIC, z_max=PERIODIC
        )
        case = steady(
            vessel, "1000 + 500*sin(2*pi*z)", absorption=0.3, directions={"polar": 16, "azimuth": 16}
        )
        return solve(lantern, case).last["radiation_flux_z"]

    one = solved(1)
    assert solved(3) == pytest.approx(np.tile(one, 3), abs=1e-6 * one.max())


def test_a_mirror_round_a_slab_changes_nothing(lantern):
    """A trace of variation along r stops the solver from seeing that this is a slab."""
    vessel = cylinder(span(4), span(16), z_min=wall(HOT), z_max=wall(0))
    flux = solve(lantern, heated(steady(vessel, absorption="1 + 1e-9*r"), 0)).last["walls/z_max/net_flux"]
    assert flux == pytest.approx(0.5534 * BLACK_BODY, rel=1e-3)  # Heaslet and Warming 1965


def test_the_flux_beside_a_hot_cloud_points_away_from_it(lantern):
    """Far from a small, thin source, E is L / (4 pi c d^2), and F is c E along the line from it."""
    cloud = "exp(-((x - 0.4)^2 + y^2 + (z - 0.5)^2)/0.02)"
    vessel = cylinder(span(20), span(20), 48, r_max=wall(0), z_min=wall(0), z_max=wall(0))
    case = steady(vessel, absorption=f"0.01*{cloud}", directions={"polar": 32, "azimuth": 48})
    result = solve(lantern, case)
    last = result.last
    theta, r, z = np.meshgrid(last["theta"], last["r"], last["z"], indexing="ij")
    offset = np.array([r - 0.4 * np.cos(theta), z - 0.5, 0.4 * np.sin(theta)])
    distance = np.linalg.norm(offset, axis=0)
    exact = result.summary["radiated_power"] * offset / (4 * np.pi * distance**3)
    for axis, component in zip(("r", "z", "theta"), exact, strict=True):
        far = distance > 0.4
        assert abs(last[f"radiation_flux_{axis}"] - component)[far].sum() < 0.03 * abs(component[far]).sum()


def test_thick_cold_cells_pass_no_negative_light(lantern):
    last = solve(lantern, steady(tube(4, z_min=wall(HOT), z_max=wall(0)), 0, absorption=32)).last
    assert 0 <= last["walls/z_max/net_flux"].item() < 1e-7 * SIGMA * HOT**4
    assert last["radiation_energy"].max() < A_RAD * HOT**4


def test_bench_counts_cell_directions(lantern):
    done = lantern("bench", "--physics", "transport", "--cells", "4x4x64", "--seconds", "0.05", "--json")
    report = json.loads(done.stdout)
    assert report["cell_directions_per_second"] == pytest.approx(1024 * report["cell_steps_per_second"])


def test_an_isothermal_box_needs_few_directions(lantern):
    side = wall(1200, 0.7)
    case = heated(steady(cylinder(span(4), span(4), 6, r_max=side, z_min=side, z_max=side), 900), 0)
    result = solve(lantern, merged(case, radiation={"absorption": {"model": "wsgg", "h2o": 0.2, "co2": 0.1}}))
    assert result.last["temperature"] == pytest.approx(1200, rel=1e-9)
    assert result.summary["directions"]["polar"] <= 32


def test_a_wedge_that_does_not_divide_the_circle(lantern):
    vessel = cylinder(span(6), span(6), r_max=wall(500, 0.5), z_min=wall("1500 - 500*r"), z_max=wall(0))
    case = steady(vessel, 900, absorption=0.3, scattering=0.5)
    wedge = solve(lantern, merged(case, grid={"theta": {"cells": 5, "max": 0.1}}))
    whole = solve(lantern, merged(case, radiation={"directions": wedge.summary["directions"]}))
    assert wedge.last["walls/r_max/net_flux"] / whole.last["walls/r_max/net_flux"] == pytest.approx(
        1, rel=1e-4
    )
    assert wedge.summary["directions"]["azimuth"] < 700
