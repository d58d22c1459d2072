"""The opacity models through the program, above all the grey gases of `wsgg`."""

import numpy as np
import pytest
from scipy.special import expn

from lantern_verification.cases import A_RAD, SIGMA, cylinder, merged, span, wall

# Bordbar et al. (2014) for twice as much H2O as CO2, evaluated independently: 1/(m atm), and shares by T.
GREY_GASES = np.array([0.066856672, 0.73615394, 5.9762036, 67.4182464])
SHARES = {
    1500: np.array([0.3389036247, 0.2950201484, 0.1743415111, 0.0442179018]),
    800: np.array([0.2778292048, 0.2701168535, 0.2477135439, 0.1147434622]),
    0: np.zeros(4),
}
MIXTURE = {"model": "wsgg", "pressure": 101325, "h2o": 0.2, "co2": 0.1}
OPACITIES = 0.3 * GREY_GASES


def slab(absorption, temperature=1500, walls=0, cells=64, **radiation):
    """One metre thick, between black walls."""
    return merged(
        cylinder(span(1, 0, 10), span(cells), z_min=wall(walls), z_max=wall(walls)),
        radiation={"absorption": absorption, **radiation},
        initial={"temperature": temperature},
        time={"end": "steady"},
    )


def slab_emissivity(depth):
    return 1 - 2 * expn(3, depth)


@pytest.mark.parametrize("walls", [0, 800])
def test_isothermal_slab(lantern, walls):
    """The clear gas passes from wall to wall and adds nothing."""
    last = lantern.run(slab(MIXTURE, walls=walls, cells=256, closure="eddington")).last
    drive = SIGMA * (SHARES[1500] * 1500.0**4 - SHARES[walls] * walls**4)
    eddington = 4 / (2 + np.sqrt(3) / np.tanh(np.sqrt(3) * OPACITIES / 2))
    for side in ("z_min", "z_max"):
        assert last[f"walls/{side}/traced_flux"] == pytest.approx(
            drive @ slab_emissivity(OPACITIES), rel=2e-4
        )
        assert last[f"walls/{side}/net_flux"] == pytest.approx(drive @ eddington, rel=5e-6)


def test_a_slab_of_steam(lantern):
    """Bordbar, Fraga and Hostikka (2020) at 1,000 K, evaluated independently."""
    opacities = np.array([0.07703541, 0.8242941, 6.854761, 65.93653])
    shares = np.array([0.30729318, 0.29112737, 0.25839527, 0.03974858])
    last = lantern.run(slab({"model": "wsgg", "h2o": 1}, temperature=1000)).last
    exact = SIGMA * 1000.0**4 * shares @ slab_emissivity(opacities)
    assert last["walls/z_max/traced_flux"] == pytest.approx(exact, rel=1e-3)


def test_soot_darkens_every_grey_gas(lantern):
    last = lantern.run(slab(MIXTURE | {"soot": 2e-7})).last
    opacities = np.append(OPACITIES, 0) + 1871.8 * 2e-7 * 1500
    shares = np.append(SHARES[1500], 1 - SHARES[1500].sum())
    exact = SIGMA * 1500.0**4 * shares @ slab_emissivity(opacities)
    assert last["walls/z_max/traced_flux"] == pytest.approx(exact, rel=2e-4)


def closed_box(steps):
    """Gas that holds about as much energy as its light, far from equilibrium with it."""
    return merged(
        cylinder(span(8), span(8)),
        gas={"evolve": "temperature"},
        radiation={"absorption": MIXTURE | {"h2o": "0.1 + 0.2*z"}},
        initial={
            "temperature": "900 + 1200*exp(-4*(r^2 + z^2))",
            "density": 3e-9,
            "radiation_temperature": 1200,
        },
        time={"steps": steps},
    )


@pytest.mark.parametrize("steps", [pytest.param(10, marks=pytest.mark.sanitize), 400])
def test_closed_box_keeps_its_energy(lantern, steps):
    result = lantern.run(closed_box(steps))
    first, last = result.first, result.last
    heat_capacity = 3e-9 * 8.31446261815324 / 0.02897 / 0.4

    def energy(state):
        return np.sum(
            (heat_capacity * state["temperature"] + state["radiation_energy"]) * state["r"][:, None]
        )

    assert np.abs(last["temperature"] / first["temperature"] - 1).max() > 0.05
    assert energy(last) == pytest.approx(energy(first), rel=2e-14, abs=0)
    assert abs(result.summary["energy_error"]) < 2e-14


def test_gas_between_walls_at_its_own_temperature_is_in_equilibrium(lantern):
    last = lantern.run(slab(MIXTURE, walls=1500, cells=16)).last
    assert last["radiation_energy"] == pytest.approx(A_RAD * 1500.0**4, rel=1e-9)
    assert abs(last["walls/z_max/traced_flux"].item()) < 1e-9 * SIGMA * 1500.0**4


def test_flame_model_gives_the_planck_mean(lantern):
    """The TNF workshop's fits at 1,500 K give the four means below, in 1/(m atm)."""
    model = {"model": "flame", "pressure": 202650, "h2o": 0.1, "co2": 0.02, "co": 0.03, "ch4": 0.04}
    mean = 2 * (0.1 * 2.4173406 + 0.02 * 12.283877 + 0.03 * 0.97934125 + 0.04 * 2.0479559)
    by_model, by_number = (lantern.run(slab(absorption, cells=16)) for absorption in (model, mean))
    for name in ("radiative_heating", "walls/z_max/traced_flux"):
        assert by_model.last[name] == pytest.approx(by_number.last[name], rel=1e-7)
    assert by_model.summary["emission_out_of_range"] == 0


def test_summary_tells_how_much_emission_was_out_of_range(lantern):
    """Half of the gas is past the end of the fit, where it has the other half's opacity."""
    result = lantern.run(slab({"model": "flame", "h2o": 0.2}, "z < 0.5 ? 2500 : 3000", cells=16))
    assert result.summary["emission_out_of_range"] == pytest.approx(1 / (1 + (2500 / 3000) ** 4), rel=1e-12)
    assert "outside its opacity model's range" in result.stdout


def test_table_in_cgs_logarithms_is_its_power_law(lantern):
    """2e-3 m^2/kg times density^0.5 and T, in SI units."""
    rows = [
        f"{rho - 3},{t},{kappa},{kappa}"
        for rho in (-2, 0.5, 1)
        for t in (2, 3, 3.1, 4)
        for kappa in [np.log10(2e-3) + 0.5 * rho + t + 1]
    ]
    (lantern.folder / "table.csv").write_text("\n".join(["density,temperature,planck,rosseland", *rows]))
    table = {"model": "table", "file": "table.csv", "units": "cgs", "log10": True}
    law = {"model": "power_law", "coefficient": 2e-3, "density_exponent": 1.5, "temperature_exponent": 1}
    by_table, by_law = (
        lantern.run(merged(slab(model, "900 + 600*z", cells=16), initial={"density": "0.2 + z"})).last
        for model in (table, law)
    )
    for name in ("radiation_energy", "walls/z_max/traced_flux"):
        assert by_table[name] == pytest.approx(by_law[name], rel=1e-10)
