"""What every random case must do: finish, keep its pace, balance its books, and agree with its twins."""

from pathlib import Path

import numpy as np

from .cases import A_RAD, C
from .measures import conserved, integral
from .problem import Output, Report, Run, Snapshot
from .random_cases import RandomCase, Twin

MIRRORED = Twin(mirrored=True)
# Powers of two, so that the twin's input is not rounded differently.
RESCALED = Twin(length=1 / 32, warmth=8)
# Of the case's a T^4. Light that has all left ends at the program's floor, which does not scale.
DARKNESS = 1e-60
MOST_TRANSPORT_STEPS = 600
# Rays from a compact source follow a quasi-random sequence, which is not its own mirror image.
RAY_NOISE = 5e-3


def scaled_fields(drawn: RandomCase, snapshot: Snapshot) -> Snapshot:
    """Over the case's own scales, and seen from the side of the first twin."""
    energy = A_RAD * drawn.temperature**4
    scales = {"temperature": drawn.temperature, "density": drawn.density, "radiation_energy": energy}
    for axis, sign in (("r", 1), ("z", drawn.twin.sign), ("theta", drawn.turn_sign)):
        scales |= {f"velocity_{axis}": sign * drawn.sound, f"radiation_flux_{axis}": sign * C * energy}
    order = np.s_[:: drawn.turn_sign, :, :: drawn.twin.sign]
    return {name: snapshot[name][order] / scale for name, scale in scales.items() if name in snapshot}


def difference(fields: Snapshot, others: Snapshot) -> float:
    light = max(np.max(fields.get("radiation_energy", 1)), DARKNESS)
    sizes = {
        name: max(np.abs(values).max(), light if "radiation" in name else 1)
        for name, values in fields.items()
    }
    return max(np.abs(fields[name] - others[name]).max() / size for name, size in sizes.items())


def check_books(drawn: RandomCase, output: Output, report: Report) -> None:
    iterates = drawn.steady or drawn.by_transport
    report.check(
        "The program's own energy error", output.summary["energy_error"], 1e-7 if iterates else 1e-11
    )
    gas, light = drawn.case["gas"], drawn.case.get("radiation", {})
    if not drawn.closed or "damping" in gas:
        return
    mass = [integral(snapshot, snapshot["density"]) for snapshot in (output.first, output.last)]
    report.check("Change in mass", abs(mass[1] / mass[0] - 1), 1e-12)
    if (
        drawn.evolve == "flow"
        and not {"heating", "gravity", "cooling"} & gas.keys()
        and "source" not in light
        and not iterates
    ):
        first, last = (conserved(each, drawn.gamma, drawn.factor) for each in (output.first, output.last))
        report.check("Change in energy", abs(last["energy"] / first["energy"] - 1), 1e-11)


def judge(run: Run, seed: int, folder: Path) -> Report:
    """A run that does not end with status 0 raises whatever `run` does."""
    drawn, report = RandomCase(seed, Twin(), folder), Report([])
    output = run(drawn.case)
    check_books(drawn, output, report)
    if drawn.by_transport and not drawn.steady:
        report.check("Steps", output.summary["steps"], MOST_TRANSPORT_STEPS)
    elif not drawn.steady:
        pace = output.summary["step_size"] / drawn.step
        report.check("Step over what the case's speeds call for", pace, at_least=0.2)
    fields = scaled_fields(drawn, output.last)
    limit = 1e-4 if drawn.steady or drawn.by_transport else 1e-6
    mirrored_limit = RAY_NOISE if output.summary.get("direct_rays") else limit
    for name, twin, most in (("mirrored", MIRRORED, mirrored_limit), ("rescaled", RESCALED, limit)):
        other = RandomCase(seed, twin, folder)
        found = difference(fields, scaled_fields(other, run(other.case).last))
        report.check(f"Difference from the {name} twin", found, most)
    return report
