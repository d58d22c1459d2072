"""The counters, the stop flag and the refusals that keep wrong numbers from passing as results."""

import re

import numpy as np
import pytest

from lantern_verification import coupled
from lantern_verification.cases import OPEN, PERIODIC, C, cylinder, fixed, merged, span, tube, wall
from lantern_verification.gas import FLOW
from lantern_verification.measures import l1, series, vector
from lantern_verification.transients import BEAM, DARK, PLASMA, WARM, WARM_ENERGY, density_for


def sharp_beam(scheme):
    return merged(
        tube(32, z_min=BEAM, z_max=OPEN),
        radiation={"absorption": "z > 0.25 ? 1e4 : 0"},
        initial=DARK,
        time={"steps": 30, "scheme": scheme},
    )


@pytest.mark.parametrize("scheme", ["midpoint", "pd-ars"])
def test_energy_stays_positive_where_a_beam_hits_an_opaque_body(lantern, scheme):
    assert lantern.run(sharp_beam(scheme)).summary["counters"]["negative_energy"] == 0


def test_repairs_of_light_are_counted_over_all_ranks(lantern):
    """ars222 overshoots in stiff cells."""
    alone, split = (lantern.run(sharp_beam("ars222"), ranks=ranks) for ranks in (1, 3))
    assert split.summary["counters"] == alone.summary["counters"]
    for counter in ("negative_energy", "flux_limited"):
        assert split.history[counter][-1] == split.summary["counters"][counter] > 0
    energy = split.last["radiation_energy"]
    assert energy.min() > 0
    assert (np.linalg.norm(vector(split.last, "radiation_flux"), axis=0) <= C * energy * (1 + 1e-14)).all()


def test_repairs_of_gas_are_counted_and_conserve(lantern):
    """In cold, fast gas the round-off in the kinetic energy is far more than its heat."""
    case = merged(
        tube(32, z_min=PERIODIC, z_max=PERIODIC),
        gas=FLOW,
        initial={"density": "2 + sin(2*pi*z)", "pressure": 1e-20, "velocity_z": "1000 + sin(2*pi*z)"},
        time={"steps": 20},
    )
    result = lantern.run(case)
    assert result.summary["counters"]["gas_repairs"] > 0
    assert result.last["pressure"].min() > 0
    history = result.history
    for total in (history["mass"], history["gas_energy"] - history["adiabatic_energy"]):
        assert total[-1] == pytest.approx(total[0], rel=1e-13)


def parting_streams(scheme):
    """They leave a vacuum."""
    state = {"density": 1, "pressure": 1e3, "velocity_z": "z < 0.5 ? -1000 : 1000"}
    return merged(tube(64), gas=FLOW, initial=state, time={"end": 1e-3, "scheme": scheme})


def test_a_scheme_with_negative_weights_starts_gently(lantern):
    assert not any(lantern.run(parting_streams("ars222")).summary["counters"].values())


def test_so_a_lamp_may_be_lit_in_the_dark(lantern):
    case = merged(
        tube(32),
        radiation={"absorption": 10, "source": "abs(z - 0.5) < 1/32 ? 1e6 : 0"},
        initial=DARK,
        time={"steps": 30, "scheme": "ars443", "cfl": 0.4},
    )
    result = lantern.run(case)
    steady = 1e6 / 16 * np.pi * 1e6 / (10 * C)
    held = result.history["radiation_energy"][-1]
    assert held == pytest.approx(-steady * np.expm1(-10 * C * result.summary["time"]), rel=1e-3)


def test_a_run_that_repairs_have_ruined_does_not_finish(lantern):
    """With its gentle first step spent, ars222 overshoots, and slowing the gas, which conserves everything,
    would leave the temperature 90% wrong."""

    def start_abruptly(scheme, status):
        case = merged(parting_streams(scheme), output={"checkpoints": True})
        lantern.run(merged(case, time={"end": 1e-12}), "--output", scheme)
        return lantern.run(case, "--output", scheme, "--resume", status=status)

    for scheme in ("midpoint", "pd-ars"):
        assert start_abruptly(scheme, 0).summary["status"] == "finished"
    ruined = start_abruptly("ars222", 3)
    assert ruined.summary["status"] == "failed"
    assert "repairs of negative states have moved" in ruined.stderr
    assert ruined.summary["energy_error"] < 1e-13


ONE_CELL = "abs(r - 0.8125) < 0.01 && abs(z - 0.6875) < 0.01"  # (6, 5) of 8 x 8
QUARTERS = {"ranks": {"r": 2, "z": 2, "theta": 1}}


def assert_stopped(lantern, result, *phrases):
    assert result.summary["status"] == "failed"
    assert len(re.findall(r"step \d+ \(t = ", result.stderr)) == 1, result.stderr
    for phrase in phrases:
        assert phrase in result.stderr
    assert (
        lantern.read(result.directory / "failure.h5")["temperature"].shape
        == result.first["temperature"].shape
    )
    failed_step = int(re.search(r"step (\d+) \(t = ", result.stderr)[1])
    for snapshot in series(result):
        assert snapshot["step"] < failed_step
        assert all(np.isfinite(values).all() for values in snapshot.values() if np.ndim(values))


def test_a_failed_solve_on_one_rank_of_four_stops_them_all(lantern):
    """Only one cell absorbs, and one iteration is too few for it once a pulse of light arrives."""
    case = merged(
        cylinder(span(8), span(8)),
        gas=PLASMA,
        radiation={"absorption": f"{ONE_CELL} ? 100 : 0"},
        initial={
            "density": density_for(1),
            "temperature": WARM,
            "radiation_energy": f"{WARM_ENERGY}*(z < 0.1 ? 1e4 : 1)",
        },
        time={"end": 3 / C},
        output={"every": 0.04 / C},
        parallel=QUARTERS,
    )
    result = lantern.run(merged(case, solver={"newton_iterations": 1}), ranks=4, status=3)
    assert_stopped(
        lantern, result, "(6, 5, 0) on rank 3", "r = 0.8125 m, z = 0.6875 m", "E = ", "residual = "
    )
    assert result.summary["counters"]["newton_failed"] == 1
    assert lantern.run(case, ranks=4).summary["counters"]["newton_failed"] == 0


@pytest.mark.parametrize("evolve", ["none", "temperature", "flow"])
def test_an_overflow_on_one_rank_of_four_stops_them_all(lantern, evolve):
    case = merged(
        cylinder(span(8), span(8)),
        gas={"evolve": evolve},
        radiation={"absorption": 1, "source": f"{ONE_CELL} ? 1e300 : 0"},
        initial={"density": 1, "temperature": 300},
        time={"steps": 500},
        parallel=QUARTERS,
    )
    assert_stopped(lantern, lantern.run(case, ranks=4, status=3), "(6, 5, 0) on rank 3")


def test_a_collapsing_step_names_its_cell(lantern):
    """A sink of heat drives one cell towards 0 K."""
    case = merged(
        cylinder(span(8), span(8)),
        gas=FLOW | {"heating": f"{ONE_CELL} ? -1e12 : 0"},
        initial={"density": 1, "temperature": 300},
        time={"end": 1},
        parallel=QUARTERS,
    )
    assert_stopped(lantern, lantern.run(case, ranks=4, status=3), "collapsed", "(6, 5, 0) on rank 3")


def test_an_inflow_that_starts_suddenly_does_not_outrun_the_step(lantern):
    still = {"density": 1, "pressure": 1e5}
    profiles = []
    for start in (0, 1e-3):
        case = merged(
            tube(128, z_min=fixed(still | {"velocity_z": f"t >= {start} ? 3e3 : 0"})),
            gas=FLOW,
            initial=still,
            time={"end": start + 4e-4},
        )
        profiles.append(lantern.run(case).last["density"])
    cells_per_quiet_step = 3e3 / np.sqrt(1.4e5)
    assert profiles[1].sum() == pytest.approx(profiles[0].sum(), abs=cells_per_quiet_step / 2)
    assert profiles[1].max() == pytest.approx(profiles[0].max(), rel=2e-4)


@pytest.mark.parametrize(("opacity", "sealed"), [(0.1, False), (10, False), (1, True)])
def test_light_too_slow_is_refused_and_the_value_named_is_safe(lantern, opacity, sealed):
    """Safe for what takes about as long as sound does to cross the domain."""
    medium = coupled.Medium(0.03, 500, opacity)
    end = PERIODIC if sealed else wall(medium.temperature)
    case = merged(
        medium.case(tube(32, z_min=end, z_max=end)),
        initial={"density": medium.density, "temperature": f"{medium.temperature}*(1 + 0.2*sin(2*pi*z))"},
        time={"end": 0.6 / medium.sound},
    )

    def slowed(factor, status=0, **keys):
        return lantern.run(merged(case, radiation={"speed_factor": factor, **keys}), status=status)

    refused = slowed(1e-3, status=2)
    assert not refused.directory.exists()
    safe = float(re.search(r"speed_factor.*smallest safe value is ([\d.e-]+)", refused.stderr)[1])
    slowed(0.98 * safe, status=2)
    slowed(1e-3, accept_speed_factor=True)
    true, reduced = slowed(1).last, slowed(safe).last
    assert max(l1(reduced[name], true[name]) for name in ("density", "temperature")) < 0.01
