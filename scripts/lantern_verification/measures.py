"""Geometry, totals and norms of a snapshot, worked out here and not by the program."""

from pathlib import Path

import h5py
import numpy as np

from .cases import C
from .problem import Array, Output, Picture, Snapshot


def read(path: Path) -> Snapshot:
    """A snapshot's attributes and datasets, by path."""
    with h5py.File(path) as file:
        found = dict(file.attrs)
        file.visititems(lambda name, item: found.update({name: item[()]} if hasattr(item, "shape") else {}))
    return found


def series(output: Output) -> list[Snapshot]:
    return [read(path) for path in output.snapshots]


def centres(snapshot: Snapshot) -> tuple[Array, Array, Array]:
    """r, z and theta of every cell."""
    theta, r, z = np.meshgrid(snapshot["theta"], snapshot["r"], snapshot["z"], indexing="ij")
    return r, z, theta


def volumes(snapshot: Snapshot) -> Array:
    widths = (
        np.diff(snapshot["theta_faces"]),
        np.diff(snapshot["r_faces"] ** 2) / 2,
        np.diff(snapshot["z_faces"]),
    )
    return np.einsum("k,i,j->kij", *widths)


def integral(snapshot: Snapshot, values: Array) -> float:
    return float(np.sum(volumes(snapshot) * values))


def l1(values: Array, exact: Array, weights: Array = 1) -> float:
    return float(np.sum(weights * np.abs(values - exact)) / np.sum(weights * np.abs(exact)))


def worst(values: Array, exact: Array) -> float:
    """The largest relative error."""
    return float(np.max(np.abs(values / exact - 1)))


def vector(snapshot: Snapshot, name: str) -> Array:
    return np.stack([snapshot[f"{name}_{axis}"] for axis in ("r", "z", "theta")])


def gas_energy(snapshot: Snapshot, gamma: float) -> Array:
    kinetic = snapshot["density"] * np.sum(vector(snapshot, "velocity") ** 2, axis=0) / 2
    return snapshot["pressure"] / (gamma - 1) + kinetic


def conserved(snapshot: Snapshot, gamma: float, speed_factor: float = 1) -> dict[str, float]:
    """Totals of flowing gas and its light. Slowed light counts for more, by the same factor."""
    energy = gas_energy(snapshot, gamma) + snapshot.get("radiation_energy", 0) / speed_factor
    light = snapshot.get("radiation_flux_theta", 0) / (speed_factor * C**2)
    swirl = snapshot["density"] * snapshot["velocity_theta"] + light
    return {
        "mass": integral(snapshot, snapshot["density"]),
        "energy": integral(snapshot, energy),
        "angular momentum": integral(snapshot, centres(snapshot)[0] * swirl),
    }


def front(x: Array, values: Array, level: float) -> float:
    """Where the values last fall through the level."""
    i = np.flatnonzero(values >= level)[-1]
    return float(x[i] + (x[i + 1] - x[i]) * (values[i] - level) / (values[i] - values[i + 1]))


def shock_radii(points: Array, density: Array) -> Array:
    """Half way up the jump from a density of 1, along each row of samples at the distances `points`."""
    return np.array([front(points, row, (row.max() + 1) / 2) for row in density])


def cross_section(title: str, snapshot: Snapshot, values: Array) -> Picture:
    """The middle plane in z."""
    theta, r = np.meshgrid(snapshot["theta_faces"], snapshot["r_faces"], indexing="ij")
    return Picture(title, r * np.cos(theta), r * np.sin(theta), values[:, :, values.shape[2] // 2])


def meridian(title: str, snapshot: Snapshot, values: Array) -> Picture:
    """The first plane in theta, with z across."""
    return Picture(title, snapshot["z_faces"], snapshot["r_faces"], values[0])
