"""What the cells do not resolve keeps its integral, and what they do resolve keeps its centre values."""

import h5py
import numpy as np
import pytest

from lantern_verification.cases import OPEN, SIGMA, C, cylinder, fixed, merged, span, wall
from lantern_verification.gas import FLOW, GAMMA
from lantern_verification.measures import centres, integral, worst
from lantern_verification.transients import DARK

NO_STEPS = {"steps": 0}


def gaussian(width, x=0, z=0):
    """Of unit integral over all space."""
    return f"exp(-((x - {x})^2 + y^2 + (z - {z})^2)/{width**2})/{(np.pi * width**2) ** 1.5}"


def ball(radius, x=0, z=0):
    return f"((x - {x})^2 + y^2 + (z - {z})^2 < {radius**2} ? {3 / (4 * np.pi * radius**3)} : 0)"


def charged(vessel, shape, energy, **gas):
    state = {"density": 1.2, "pressure": f"1e5 + {(GAMMA - 1) * energy}*{shape}"}
    return merged(vessel, gas=FLOW | gas, initial=state, time=NO_STEPS)


def charge(snapshot):
    return integral(snapshot, snapshot["pressure"] - 1e5) / (GAMMA - 1)


@pytest.mark.parametrize("shape", [gaussian, ball])
@pytest.mark.parametrize("width", [0.002, 0.01, 0.02, 0.05, 0.1, 0.2])
def test_a_spark_deposits_its_energy(lantern, shape, width):
    """Half of it lies below the mirror."""
    case = charged(cylinder(span(32), span(32)), shape(width), 1e6)
    assert charge(lantern.run(case).first) == pytest.approx(5e5, rel=0.01)


@pytest.mark.parametrize(
    "shape", [gaussian(0.02, 0.41, 0.37), ball(0.06, 0.41, 0.37)], ids=["gaussian", "ball"]
)
@pytest.mark.parametrize(("energy", "gravity"), [(1e6, 0), (1, 0), (1e6, -9.8)])
def test_so_does_one_off_the_axis_of_a_stretched_grid(lantern, shape, energy, gravity):
    case = charged(cylinder(span(10, stretch=2), span(9), 14), shape, energy, gravity={"z": gravity})
    assert charge(lantern.run(case).first) == pytest.approx(energy, rel=0.01)


def test_a_pellet_keeps_its_mass_and_momentum(lantern):
    pellet = ball(0.03, z=0.52)
    state = {"density": f"1e-3 + {pellet}", "temperature": 300, "velocity_z": f"{pellet} > 0 ? 50 : 0"}
    first = lantern.run(merged(cylinder(span(16), span(16)), gas=FLOW, initial=state, time=NO_STEPS)).first
    assert integral(first, first["density"] - 1e-3) == pytest.approx(1, rel=0.005)
    assert integral(first, first["density"] * first["velocity_z"]) == pytest.approx(50, rel=0.005)
    assert worst(first["temperature"], 300) < 1e-3


def test_the_edge_of_a_fast_ball_is_no_hotter_than_the_ball(lantern):
    inside = f"{ball(0.25, 0.3, 0.5)} > 0"
    state = {"density": f"{inside} ? 1 : 1e-10", "pressure": f"{inside} ? 1e5 : 1e-7", "velocity_theta": 1000}
    first = lantern.run(merged(cylinder(span(8), span(8), 12), gas=FLOW, initial=state, time=NO_STEPS)).first
    assert (first["pressure"] / first["density"]).max() == pytest.approx(1e5, rel=1e-8)


def test_heating_a_lamp_and_a_flash_keep_their_integrals(lantern):
    end = 1 / C
    case = merged(
        cylinder(span(12), span(12)),
        gas={"evolve": "temperature", "heating": f"3e9*{gaussian(0.01, z=0.3)}"},
        radiation={
            "absorption": 0,
            "source": f"abs(z - 0.71) < 0.004 && r < 0.5 ? {2e9 / (0.002 * np.pi)} : 0",
        },
        initial={"temperature": 1, "density": 1e-3, "radiation_energy": f"5*{ball(0.03, z=0.5)}"},
        time={"end": end},
    )
    history = lantern.run(case).history
    assert history["radiation_energy"][0] == pytest.approx(5, rel=0.01)
    assert np.ptp(history["radiation_energy"]) == pytest.approx(2e9 * end, rel=0.01)
    assert np.ptp(history["gas_energy"]) == pytest.approx(3e9 * end, rel=0.01)


def test_a_source_from_a_finer_table_keeps_its_power(lantern):
    r = z = (np.arange(200) + 0.5) / 200
    with h5py.File(lantern.folder / "fine.h5", "w") as file:
        file["r"], file["z"] = r, z
        file["source"] = (
            1e3 * np.exp(-(r[:, None] ** 2 + (z - 0.5) ** 2) / 0.03**2) / (np.pi * 0.03**2) ** 1.5
        )
    case = merged(
        cylinder(span(8), span(8), r_max=OPEN),
        radiation={"closure": "m1", "absorption": 0, "scattering": 1, "source": {"file": "fine.h5"}},
        initial={"temperature": 0},
        time={"end": "steady"},
        output={"rays": 0},
    )
    assert lantern.run(case).summary["radiated_power"] == pytest.approx(1e3, rel=0.015)


SPOT = "x^2 + (y - 0.33)^2 < 0.07^2"
BEAM = fixed(DARK | {"radiation_energy": 1e-4, "radiation_flux_z": 1e-4 * C})


@pytest.mark.parametrize("closure", ["m1", "eddington"])
@pytest.mark.parametrize(
    ("side", "power"),
    [
        ([wall(1000, 0.5) | {"where": SPOT}, wall(0)], 0.5 * SIGMA * 1e12),
        (wall(f"1000*exp(-(x^2 + (y - 0.33)^2)/{4 * 0.07**2})"), SIGMA * 1e12),
        ([fixed({"temperature": 1000}) | {"where": SPOT}, wall(0)], SIGMA * 1e12),
    ],
    ids=["patch", "hot spot", "fixed patch"],
)
def test_a_patch_smaller_than_a_face_keeps_its_power(lantern, closure, side, power):
    """A black wall of the Eddington closure sends 2 / (1 + √3 / 2) times that into darkness."""
    case = merged(
        cylinder(span(5), span(4), 6, z_min=side),
        radiation={"closure": closure, "absorption": 0},
        initial=DARK | {"radiation_energy": 0},
        time=NO_STEPS,
    )
    sent = -lantern.run(case).summary["radiated_power"] / (power * np.pi * 0.07**2)
    assert sent == pytest.approx(1 if closure == "m1" else 2 / (1 + np.sqrt(3) / 2), rel=0.01)


def test_a_narrow_beam_through_a_mirror_keeps_its_power(lantern):
    side = [BEAM | {"where": "r < 0.07"}, {"type": "reflect"}]
    case = merged(
        cylinder(span(8), span(8), z_min=side, z_max=OPEN),
        radiation={"absorption": 0},
        initial=DARK | {"radiation_energy": 0},
        time={"end": 4 / C},
    )
    power = lantern.run(case).summary["walls"]["z_min"]["power"]
    assert -power == pytest.approx(1e-4 * C * np.pi * 0.07**2, rel=0.01)


STILL = {"density": 1, "pressure": 1e5}


def nozzle(speed, where, around):
    return [fixed(STILL | {"velocity_z": speed}) | {"where": where}, around]


@pytest.mark.parametrize(
    ("where", "angles"), [("r < 0.07", 1), ("(x - 0.3)^2 + (y - 0.1)^2 < 0.07^2", 8)], ids=["on", "off"]
)
def test_a_supersonic_nozzle_on_or_off_the_axis_keeps_its_mass_flow(lantern, where, angles):
    vessel = cylinder(span(8), span(8, 0, 2), angles, z_min=nozzle(2000, where, wall(0)))
    history = lantern.run(merged(vessel, gas=FLOW, initial=STILL, time={"end": 4e-4})).history
    flow = np.diff(history["mass"])[-1] / np.diff(history["time"])[-1]
    assert flow == pytest.approx(2000 * np.pi * 0.07**2, rel=0.003)


@pytest.mark.parametrize(
    ("side", "speed", "error"),
    [
        (nozzle(20, "r < 0.6", wall(0)), 20 * 0.6**2, 0.002),
        (nozzle(20, "r < 0.6", fixed(STILL | {"velocity_z": 2})), 18 * 0.6**2 + 2, 0.001),
        (fixed(STILL | {"velocity_z": "20*exp(-(r/0.2)^2) + 0.1"}), 20 * 0.2**2 + 0.1, 0.003),
    ],
    ids=["in a wall", "in a coflow", "narrow profile"],
)
def test_a_subsonic_nozzle_that_cuts_a_face_keeps_its_mass_flow(lantern, side, speed, error):
    duct = cylinder({"faces": [0, 0.9, 1]}, span(8, 0, 2), z_min=side, z_max=OPEN | {"pressure": 1e5})
    last = lantern.run(merged(duct, gas=FLOW, initial=STILL, time={"end": 0.5})).last
    assert integral(last, last["density"] * last["velocity_z"]) / 2 == pytest.approx(np.pi * speed, rel=error)


@pytest.mark.parametrize("radius", [0.045, 0.11, 0.139])
def test_a_vent_whose_edge_cuts_a_face_empties_a_vessel_at_the_choked_rate(lantern, radius):
    """A sharp-edged orifice passes about 0.84 of an ideal nozzle's choked flow."""
    vent = [OPEN | {"pressure": 1e4, "where": f"r < {radius}"}, wall(0)]
    ideal_rate = (radius / 0.5) ** 2 * np.sqrt(GAMMA * 1e5) * (2 / (GAMMA + 1)) ** 3
    vessel = cylinder(span(16, 0, 0.5), span(32), z_max=vent)
    mass = lantern.run(merged(vessel, gas=FLOW, initial=STILL, time={"end": 0.5 / ideal_rate})).history[
        "mass"
    ]
    discharge = ((mass[-1] / mass[0]) ** -0.2 - 1) / 0.2 / 0.5
    assert discharge == pytest.approx(0.84, rel=0.1)


def test_smooth_fields_and_coarse_equilibria_keep_their_centre_values(lantern):
    """The atmosphere falls by e in half a cell."""
    vessel = cylinder(span(8), span(8, stretch=1.5))
    smooth = merged(
        vessel, gas=FLOW, initial={"density": "2 + r*z", "pressure": "1e5*(2 + cos(z))"}, time=NO_STEPS
    )
    first = lantern.run(smooth).first
    r, z, _ = centres(first)
    assert max(worst(first["density"], 2 + r * z), worst(first["pressure"], 1e5 * (2 + np.cos(z)))) < 1e-14
    state = {"density": "exp(8*r^2 - 16*z)", "pressure": "exp(8*r^2 - 16*z)", "velocity_theta": "4*r"}
    for gravity in ({"z": -16}, {"potential": "16*z"}):
        first = lantern.run(merged(smooth, gas={"gravity": gravity}, initial=state)).first
        assert worst(first["density"], np.exp(8 * r**2 - 16 * z)) < 1e-13
        assert worst(first["pressure"], first["density"]) < 1e-14


def test_noise_is_not_averaged_away(lantern):
    state = {"density": "1 + 0.1*sin(1e4*r + 7e4*z^2)", "pressure": 1e5}
    first = lantern.run(merged(cylinder(span(96), span(96)), gas=FLOW, initial=state, time=NO_STEPS)).first
    assert first["density"].std() == pytest.approx(0.1 / np.sqrt(2), rel=0.05)


def test_a_spark_is_the_same_on_any_split_and_reads_back_exactly(lantern):
    case = merged(
        charged(cylinder(span(10), span(9), 8), gaussian(0.03, 0.5, 0.44), 1e4, heating=ball(0.1, 0.5, 0.44)),
        radiation={"absorption": 1},
        boundaries={"z_min": [wall(900) | {"where": "(x - 0.5)^2 + y^2 < 0.06"}, wall(0)]},
        time={"steps": 2},
    )
    alone = lantern.run(case)
    split = lantern.run(merged(case, parallel={"ranks": {"r": 2, "z": 1, "theta": 2}}), ranks=4)
    files = {name: {"file": str(alone.snapshots[0])} for name in ("density", "pressure")}
    again = lantern.run(case | {"initial": files})
    for name in ("density", "pressure", "radiation_energy"):
        assert np.array_equal(split.last[name], alone.last[name])
    for name in files:
        assert np.array_equal(again.first[name], alone.first[name])


@pytest.mark.parametrize("threads", [1, 3])
def test_a_grid_of_several_blocks_has_each_value_in_its_place(lantern, threads):
    """Neither count is a multiple of a block's."""
    state = {"temperature": "1000 + 100*x*z + 50*y", "density": "2 + y*z"}
    case = merged(cylinder(span(50), span(70), 45), radiation={"absorption": 1}, initial=state, time=NO_STEPS)
    result = lantern.run(case, env={"OMP_NUM_THREADS": str(threads)})
    first = result.first
    theta, r, z = np.meshgrid(first["theta"], first["r"], first["z"], indexing="ij")
    temperature = 1000 + r * (100 * np.cos(theta) * z + 50 * np.sin(theta))
    assert worst(first["temperature"], temperature) < 1e-14
    assert worst(first["radiation_energy"], 4 * SIGMA / C * temperature**4) < 1e-13
    assert result.history["mass"][0] == pytest.approx(2 * np.pi, rel=1e-13)


@pytest.mark.parametrize("inside", ["", "*(1 + 0.3*x)"])
def test_one_angle_of_an_axisymmetric_side_stands_for_all(lantern, inside):
    """Unless the gas inside varies round it. A formula that names theta is sampled at every angle."""

    def last(turning):
        inlet = fixed({"density": 1, "temperature": f"900 + 1e5*t{turning}", "velocity_z": 50})
        ends = {
            "z_min": [inlet | {"where": "r < 0.45"}, wall(500)],
            "z_max": OPEN | {"pressure": f"2e5{turning}"},
        }
        case = merged(
            cylinder(span(5), span(6), 8, r_max=wall(f"1000 + 300*sin(1e3*t + z){turning}", 0.7), **ends),
            gas=FLOW,
            radiation={"absorption": {"model": "wsgg", "h2o": f"0.2{inside}", "co2": 0.1}},
            initial={"density": f"1{inside}", "temperature": 800, "velocity_z": "20 + 10*r*z"},
            time={"steps": 10},
        )
        return lantern.run(case).last

    once, each = last(""), last(" + 0*theta")
    for name in ("temperature", "velocity_z", "radiation_energy"):
        assert worst(once[name], each[name]) < 1e-12


def test_threads_share_a_large_side_without_changing_it(lantern):
    hot = wall("1000 + 300*sin(1e9*t + z + theta)") | {"where": "x + z < 0.7"}
    case = merged(
        cylinder(span(2), span(96), 100, r_max=[hot, wall(500)]),
        radiation={"absorption": {"model": "wsgg", "h2o": 0.2, "co2": 0.1}},
        initial={"temperature": 800},
        time={"steps": 2},
    )
    one, three = (lantern.run(case, env={"OMP_NUM_THREADS": count}).last for count in "13")
    assert np.array_equal(one["walls/r_max/net_flux"], three["walls/r_max/net_flux"])
