"""Ray-traced wall fluxes and radiometers, against exact transport. Flame D is a verification problem."""

import numpy as np
import pytest

from lantern_verification.cases import A_RAD, OPEN, PERIODIC, C, cylinder, fixed, merged, span, wall
from lantern_verification.walls import BLACK_BODY, HOT, OPACITIES, transport_flux


def steady(vessel, temperature=HOT, **radiation):
    return merged(vessel, radiation=radiation, initial={"temperature": temperature}, time={"end": "steady"})


def traced(result, side):
    return result.last[f"walls/{side}/traced_flux"]


def slab(cells, **sides):
    return cylinder(span(1, 0, 10), span(cells), **sides)


@pytest.mark.parametrize("emissivity", [1, 0.5])
@pytest.mark.parametrize("opacity", OPACITIES)
def test_infinite_cylinder(lantern, opacity, emissivity):
    result = lantern.run(steady(cylinder(span(32), span(1), r_max=wall(0, emissivity)), absorption=opacity))
    exact = BLACK_BODY * transport_flux(opacity, emissivity)
    assert traced(result, "r_max") == pytest.approx(exact, rel=3e-4)


def finite_cylinder_flux(opacity, z, points=300):
    """Into the side of a black cylinder of radius 1 and height 2, over sigma T^4, by the midpoint rule."""
    middles = (np.arange(points) + 0.5) / points
    across, up = np.meshgrid(middles * np.pi / 2, (middles - 0.5) * np.pi)
    to_end = np.where(up > 0, 2 - z, -z) / np.sin(up)
    path = np.minimum(2 * np.cos(across) / np.cos(up), to_end)
    return np.average(-np.expm1(-opacity * path), weights=np.cos(up) ** 2 * np.cos(across))


# The problem is Dua and Cheng's (1975). The values at mid-height are from a converged Gauss quadrature.
@pytest.mark.parametrize(("opacity", "middle"), [(0.1, 0.141533), (1, 0.761301), (5, 0.991788)])
def test_finite_cylinder(lantern, opacity, middle):
    assert finite_cylinder_flux(opacity, 1) == pytest.approx(middle, rel=1e-4)
    vessel = cylinder(span(16), span(32, 0, 2), r_max=wall(0), z_min=wall(0), z_max=wall(0))
    result = lantern.run(steady(vessel, absorption=opacity))
    nodes, weights = np.polynomial.legendre.leggauss(3)  # each face holds its mean
    exact = [[finite_cylinder_flux(opacity, z + node / 32, 100) for node in nodes] for z in result.last["z"]]
    assert traced(result, "r_max")[0] == pytest.approx(BLACK_BODY * (exact @ weights) / 2, rel=0.004)


@pytest.mark.parametrize(("closure", "depth"), [("eddington", 100), ("eddington", 10000), ("m1", 10000)])
def test_opaque_scatterer_carries_the_diffusive_flux(lantern, closure, depth):
    """Milne's problem puts each wall 0.7104 mean free paths further out."""
    case = steady(
        slab(16, z_min=wall(HOT), z_max=wall(0)), 0, absorption=0, scattering=depth, closure=closure
    )
    result = lantern.run(case)
    exact = BLACK_BODY * 4 / (3 * (depth + 2 * 0.7104))
    assert traced(result, "z_max") == pytest.approx(exact, rel=0.02)
    assert traced(result, "z_min") == pytest.approx(-exact, rel=0.02)


def test_opaque_gas_in_equilibrium_sheds_its_heating(lantern):
    case = steady(cylinder(span(32), span(1), r_max=wall(300, 0.7)), absorption=1000)
    result = lantern.run(merged(case, gas={"evolve": "temperature", "heating": 2000}, initial={"density": 1}))
    assert traced(result, "r_max") == pytest.approx(1000, rel=0.02)


def test_radiometers_see_a_hot_floor_through_cold_gas(lantern):
    vessel = cylinder(span(8), span(8), r_max=OPEN, z_min=wall(HOT), z_max=OPEN)
    gauges = [
        {"name": "down", "r": 0, "z": 0.5, "theta": 0, "facing": [0, -1, 0]},
        {"name": "up", "r": 0.5, "z": 0.5, "theta": 1, "facing": [0, 1, 0]},
    ]
    result = lantern.run(merged(steady(vessel, 0, absorption=2), output={"radiometers": gauges}))
    cosines = np.linspace(np.sqrt(0.2), 1, 100001)
    exact = BLACK_BODY * np.mean(2 * cosines * np.exp(-1 / cosines)) * np.ptp(cosines)
    assert result.summary["radiometers"] == pytest.approx({"down": exact, "up": 0}, rel=1e-3, abs=1e-3)


def beam_case():
    energy = A_RAD * HOT**4
    window = fixed({"temperature": 0, "radiation_energy": energy, "radiation_flux_z": C * energy})
    vessel = cylinder(
        span(8), span(16), r_max=OPEN, z_min=[{"where": "r < 0.5", **window}, OPEN], z_max=wall(0)
    )
    return steady(vessel, 0, absorption=1)


def test_a_beam_stays_a_beam(lantern):
    result = lantern.run(beam_case())
    exact = np.where(result.last["r"] < 0.5, 4 * BLACK_BODY / np.e, 0)
    assert traced(result, "z_max")[0] == pytest.approx(exact, abs=1e-4 * BLACK_BODY)


def test_radiometers_see_a_beam(lantern):
    gauge = {"name": "a", "r": 0.2, "z": 0.5, "theta": 0, "facing": [0, -1, 0]}
    result = lantern.run(merged(beam_case(), output={"radiometers": [gauge]}))
    assert result.summary["radiometers"]["a"] == pytest.approx(4 * BLACK_BODY * np.exp(-0.5), rel=1e-3)


def lumpy_vessel(theta):
    """Three lobes round the axis, traced after a few steps so that the state is the same on any split."""
    vessel = cylinder(span(6, stretch=0.5), span(6), r_max=wall(500, 0.6), z_min=PERIODIC, z_max=PERIODIC)
    gauge = {"name": "a", "r": 0.3, "z": 0.4, "theta": 0.5, "facing": [1, 1, 1]}
    return merged(
        vessel,
        grid={"theta": theta},
        radiation={"absorption": "1 + r*cos(3*theta)", "scattering": 0.5},
        initial={"temperature": "1000 + 400*r*sin(3*theta)*sin(2*pi*z)"},
        time={"steps": 2},
        output={"rays": 64, "radiometers": [gauge]},
    )


@pytest.mark.sanitize
def test_a_wedge_traces_like_the_whole_circle(lantern):
    frozen = {"radiation": {"scattering": 0}, "boundaries": {"r_max": wall(500)}}
    whole = lantern.run(merged(lumpy_vessel({"cells": 12}), **frozen))
    wedge = lantern.run(merged(lumpy_vessel({"cells": 4, "min": 0, "max": "2*pi/3"}), **frozen))
    assert np.tile(traced(wedge, "r_max"), (3, 1)) == pytest.approx(traced(whole, "r_max"), rel=1e-6)
    assert wedge.summary["radiometers"] == pytest.approx(whole.summary["radiometers"], rel=1e-6)


def test_splitting_changes_no_bit(lantern):
    case = lumpy_vessel({"cells": 12})
    alone = lantern.run(case)
    for ranks in ({"r": 2, "z": 1, "theta": 2}, {"r": 1, "z": 3, "theta": 1}):
        split = lantern.run(merged(case, parallel={"ranks": ranks}), ranks=np.prod(list(ranks.values())))
        assert np.array_equal(traced(split, "r_max"), traced(alone, "r_max"))
        assert split.summary["radiometers"] == alone.summary["radiometers"]


@pytest.mark.gpu
def test_gpu_traces_like_the_cpu(lantern):
    case = lumpy_vessel({"cells": 12})
    cpu = lantern.run(case, "--device", "cpu")
    for ranks in (1, 2):
        gpu = lantern.run(case, "--device", "cuda", ranks=ranks)
        assert traced(gpu, "r_max") == pytest.approx(traced(cpu, "r_max"), rel=1e-6)
        assert gpu.summary["radiometers"] == pytest.approx(cpu.summary["radiometers"], rel=1e-6)


def test_no_rays_means_no_traced_flux(lantern):
    case = steady(cylinder(span(8), span(1), r_max=wall(0)), absorption=1, closure="m1")
    last = lantern.run(merged(case, output={"rays": 0})).last
    assert "walls/r_max/net_flux" in last and "walls/r_max/traced_flux" not in last
