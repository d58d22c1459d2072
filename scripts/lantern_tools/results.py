"""Reads what a run wrote, a slice at a time, since a field may not fit in memory."""

import csv
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from .errors import UsageError

AXES = ("theta", "r", "z")  # the order of a field's indices


def as_text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


class Snapshot:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with h5py.File(path) as file:
                self.time = float(file.attrs["time"])
                self.centres = {axis: file[axis][()] for axis in AXES}
                self.faces = {axis: file[f"{axis}_faces"][()] for axis in AXES}
                names: list[str] = []
                file.visit(names.append)
                arrays = {name: file[name] for name in names if getattr(file[name], "ndim", 0) > 1}
                self.units = {name: as_text(array.attrs.get("units", "")) for name, array in arrays.items()}
                self.fields = [name for name, array in arrays.items() if array.ndim == 3]
                self.sides = list(file.get("walls", ()))
        except (OSError, KeyError) as error:
            raise UsageError(f"{path} is not a Lantern snapshot: {error}") from error

    def cells(self, axis: str) -> int:
        return len(self.centres[axis])

    @property
    def is_whole_circle(self) -> bool:
        return math.isclose(np.ptp(self.faces["theta"]), math.tau)

    def read(self, name: str, index: Any = ()) -> np.ndarray:
        with h5py.File(self.path) as file:
            return file[name][index]

    def cut(self, field: str, **cells: int) -> np.ndarray:
        """The field with the named axes fixed at the given cells."""
        if field not in self.fields:
            raise UsageError(f"{self.path} has no field '{field}'; its fields are {', '.join(self.fields)}")
        return self.read(field, tuple(cells.get(axis, slice(None)) for axis in AXES))

    def cell_at(self, axis: str, position: float) -> int:
        faces = self.faces[axis]
        if axis == "theta":
            position = faces[0] + (position - faces[0]) % np.ptp(faces)
        if not faces[0] <= position <= faces[-1]:
            raise UsageError(f"{axis} = {position:g} is outside the grid, {faces[0]:g} to {faces[-1]:g}")
        return min(int(np.searchsorted(faces, position, "right")), self.cells(axis)) - 1

    def peak(self, field: str) -> dict[str, int]:
        """The cell where the field is largest in size."""
        sizes = [np.nan_to_num(np.abs(self.cut(field, theta=k))).max() for k in range(self.cells("theta"))]
        theta = int(np.argmax(sizes))
        plane = np.nan_to_num(np.abs(self.cut(field, theta=theta)))
        r, z = np.unravel_index(plane.argmax(), plane.shape)
        return {"theta": theta, "r": int(r), "z": int(z)}


def folder_of(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def snapshot_paths(path: Path) -> list[Path]:
    """A folder's snapshots in order, or the one file that is named."""
    if path.is_file():
        return [path]
    found = sorted(path.glob("snapshot_[0-9]*.h5"), key=lambda file: (len(file.name), file.name))
    if not found:
        raise UsageError(f"there are no snapshots in {path}" if path.is_dir() else f"{path} does not exist")
    return found


def read_history(folder: Path) -> dict[str, np.ndarray]:
    path = folder / "history.csv"
    if not path.is_file():
        raise UsageError(f"{path} does not exist")
    # The last line of a run that is still going may be incomplete.
    lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
    rows = list(csv.reader(line for line in lines if line.endswith("\n")))
    if len(rows) < 2:
        raise UsageError(f"{path} has no rows yet")
    table = np.array([[float(cell or "nan") for cell in row] for row in rows[1:]])
    return dict(zip(rows[0], table.T, strict=True))


def read_summary(folder: Path) -> dict[str, Any]:
    """Empty if the run has not written one."""
    path = folder / "summary.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested keys become dotted ones."""
    flat = {}
    for key, value in tree.items():
        flat.update(flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value})
    return flat


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)


def show(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else "-" if value is None else str(value)


def print_table(rows: Sequence[Mapping[str, Any]], columns: Iterable[str]) -> None:
    present = [column for column in columns if any(column in row for row in rows)]
    lines = [present, *([show(row.get(column)) for column in present] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.rjust(width) for cell, width in zip(line, widths, strict=True)))
