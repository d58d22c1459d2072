"""Takes a CFD run's fields onto a case's grid, and writes the radiative heating back onto the same cells."""

import argparse
import json
import math
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np

from . import cfd_files
from .cfd_mesh import Mesh, cylindrical, frame_along
from .errors import UsageError
from .jobs import LOCAL_MPI, find_program
from .results import AXES, Snapshot, snapshot_paths

Faces = dict[str, np.ndarray]

HEATING = "radiative_heating"
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
FACET_DEPTH = 0.02  # of the radius: a round wall of 16 flat faces or more lies within it
THIN_WEDGE = math.radians(10.1)  # a sector up to this wide stands for an axisymmetric field
MOST_CORRECTION = 0.05  # of the absolute heating, to keep its integral
ENOUGH_PROBES = 1 << 21
# kg/mol, of the species that OpenFOAM's global mechanisms name.
MOLAR_MASSES = {
    "N2": 0.028014,
    "O2": 0.031998,
    "H2O": 0.018015,
    "CO2": 0.04401,
    "CO": 0.02801,
    "CH4": 0.016043,
}
MOLAR_MASSES |= {
    "H2": 0.002016,
    "AR": 0.039948,
    "C3H8": 0.044097,
    "C2H4": 0.028054,
    "C7H16": 0.100205,
    "OH": 0.017007,
}


def vector(text: str) -> list[float]:
    try:
        x, y, z = (float(word) for word in text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not three numbers, like 0,0,1.5") from None
    if not math.isfinite(x + y + z):
        raise argparse.ArgumentTypeError(f"'{text}' is not finite")
    return [x, y, z]


def direction(text: str) -> list[float]:
    if (name := text.lower().removeprefix("-")) in ("x", "y", "z"):
        return [(-1.0 if text[0] == "-" else 1.0) * (name == axis) for axis in "xyz"]
    if not any(components := vector(text)):
        raise argparse.ArgumentTypeError(f"'{text}' has no direction")
    return components


def case_faces(case: Path, settings: list[str]) -> Faces:
    command = [find_program(), "check", str(case), "--faces", *(f"--set={text}" for text in settings)]
    done = subprocess.run(command, capture_output=True, text=True, env=LOCAL_MPI | dict(os.environ))
    if done.returncode != 0:
        raise UsageError(done.stderr.strip().removeprefix("lantern: error: "))
    return {axis: np.array(faces) for axis, faces in json.loads(done.stdout).items()}


def cell_volumes(faces: Faces) -> np.ndarray:
    return (
        np.diff(faces["theta"])[:, None, None] * np.diff(faces["r"] ** 2 / 2)[:, None] * np.diff(faces["z"])
    )


def extents(mesh: Mesh, faces: Faces) -> str:
    _, r, z = cylindrical(mesh.points)
    angles = [mesh.first_angle, mesh.first_angle + mesh.span] if mesh.span < math.tau else [0, math.tau]
    return "\n".join(
        f"  the {name} has "
        + ", ".join(
            f"{axis} from {np.min(at[axis]):.6g} to {np.max(at[axis]):.6g}" for axis in ("r", "z", "theta")
        )
        for name, at in (("mesh", {"r": r, "z": z, "theta": angles}), ("grid", faces))
    )


def probe_angles(mesh: Mesh, faces: Faces, each: int) -> np.ndarray:
    """For each of the grid's cells in theta, the angles at which to probe the mesh."""
    edges = faces["theta"]
    if mesh.span <= THIN_WEDGE:
        return np.full((len(edges) - 1, 1), 0 if mesh.dimension == 2 else mesh.first_angle + mesh.span / 2)
    if len(edges) == 2 and mesh.span < math.tau:
        edges = mesh.first_angle + np.array([0, mesh.span])
    count = max(each, math.ceil(32 * (edges[1] - edges[0]) / math.tau))
    return edges[:-1, None] + np.diff(edges)[:, None] * (np.arange(count) + 0.5) / count


def scalars(
    fields: dict[str, np.ndarray], frame: np.ndarray, angle: float, wanted: list[str]
) -> dict[str, np.ndarray]:
    """Vectors become their components along r, z and theta. Tensors are left out."""
    cos, sin = math.cos(angle), math.sin(angle)
    axes = {"r": cos * frame[0] + sin * frame[1], "z": frame[2], "theta": cos * frame[1] - sin * frame[0]}
    flat = {}
    for name in wanted:
        if fields[name].ndim == 1:
            flat[name] = fields[name]
        elif fields[name].shape[1] == 3:
            flat |= {f"{name}_{axis}": fields[name] @ along for axis, along in axes.items()}
    return flat


def average_onto(
    mesh: Mesh, faces: Faces, frame: np.ndarray, wanted: list[str], nearest: bool
) -> dict[str, np.ndarray]:
    """Each cell's mean over the probes in it that meet the mesh."""
    shape = cell_volumes(faces).shape
    each = next((count for count in (4, 2) if count**3 * math.prod(shape) <= ENOUGH_PROBES), 1)  # on an axis
    parts = (np.arange(each) + 0.5) / each
    r, z = (faces[axis][:-1, None] + np.diff(faces[axis])[:, None] * parts for axis in "rz")
    r, z = (
        np.broadcast_to(at, (shape[1], shape[2], each, each)).ravel()
        for at in (r[:, None, :, None], z[None, :, None, :])
    )
    cell = np.repeat(np.arange(shape[1] * shape[2]), each * each)
    wall = (1 - FACET_DEPTH) * faces["r"][-1], (1 + FACET_DEPTH) * faces["r"][0]

    means: dict[str, np.ndarray] = {}
    for k, angles in enumerate(probe_angles(mesh, faces, each)):
        weights = np.zeros(shape[1] * shape[2])
        # Flat faces leave a sliver of the cylinder out, so a cell that misses the mesh tries again.
        for attempt in ("in place", "off the wall", "nearest")[: 2 + nearest]:
            left = (weights == 0)[cell]
            for angle in angles if left.any() else ():
                radii = r[left] if attempt == "in place" else np.clip(r[left], min(wall), max(wall))
                points = np.c_[radii * math.cos(angle), radii * math.sin(angle), z[left]]
                found, fields = mesh.probe(mesh.nearest_centres(points) if attempt == "nearest" else points)
                into, weight = cell[left][found], r[left][found]
                weights += np.bincount(into, weight, len(weights))
                for name, values in scalars(
                    fields, frame, angle + (mesh.first_angle if mesh.dimension == 2 else 0), wanted
                ).items():
                    sums = np.bincount(into, weight * values[found], len(weights))
                    means.setdefault(name, np.zeros(shape))[k] += sums.reshape(shape[1:])
        if not weights.all():
            first = np.flatnonzero(weights == 0)[0] * each * each
            raise UsageError(
                f"the grid has cells outside the mesh, as at r = {r[first]:.4g}, z = {z[first]:.4g}, "
                f"theta = {angles[0]:.4g};\n"
                f"{extents(mesh, faces)}\ncheck --axis, --origin, --units and the grid"
            )
        for values in means.values():
            values[k] /= weights.reshape(shape[1:])
    return means


def add_molar_mass(fields: dict[str, np.ndarray]) -> None:
    """OpenFOAM's species are mass fractions. Where the known ones are nearly all, they give the mixture's."""
    known = [name for name in MOLAR_MASSES if name in fields]
    total = sum(fields[name] for name in known)
    if known and np.all(np.abs(total - 1) < 0.01):
        fields["molar_mass"] = total / sum(fields[name] / MOLAR_MASSES[name] for name in known)


def take_in(options: argparse.Namespace) -> None:
    if options.output.exists() and placement_in(options.output) is None:
        raise UsageError(f"{options.output} exists, and is not from an import; name another file with -o")
    faces = case_faces(options.case, options.set)
    source = cfd_files.read_source(options.mesh, options.part, options.time)
    frame = frame_along(options.axis)
    mesh = Mesh(source.grid, frame, np.array(options.origin), METRES[options.units])
    held = {
        **cfd_files.arrays_of(source.grid.GetPointData()),
        **cfd_files.arrays_of(source.grid.GetCellData()),
    }
    for name in options.field:
        if name not in held:
            raise UsageError(f"{source.path} has no field '{name}'; its fields are {', '.join(held)}")
    wanted = options.field or [name for name in held if not name.startswith("vtk")]
    fields = average_onto(mesh, faces, frame, wanted, options.outside == "nearest")
    if not fields:
        raise UsageError(f"{source.path} has no fields that all its parts share; name one part with --part")
    if source.is_foam:
        add_molar_mass(fields)

    placement = {"path": str(source.path), "part": source.part, "time": source.time, "cells": mesh.cells}
    placement |= {"axis": options.axis, "origin": options.origin, "units": options.units}
    at = "" if source.time is None else f" at time {source.time:g}"
    print(f"{options.mesh}{at}, {mesh.cells} cells:\n{extents(mesh, faces)}")
    if len(faces["theta"]) == 2 and mesh.span > THIN_WEDGE:
        print("  the grid has one cell in theta, so the fields are averaged round the axis")
    with h5py.File(options.output, "w") as file:
        file.attrs["cfd"] = json.dumps(placement)
        for axis, edges in faces.items():
            file[axis], file[f"{axis}_faces"] = (edges[1:] + edges[:-1]) / 2, edges
        for name, values in fields.items():
            name = name.replace("/", "_") + ("_field" if name in file else "")
            file[name] = values
            print(f"  {name}: from {values.min():.6g} to {values.max():.6g}")
    print(f"Wrote {options.output}")


def placement_in(path: Path) -> dict | None:
    """Where the mesh of an import is, and how it lies."""
    if not (path.is_file() and h5py.is_hdf5(path)):
        return None
    with h5py.File(path) as file:
        return json.loads(file.attrs["cfd"]) if "cfd" in file.attrs else None


def heating_on(mesh: Mesh, faces: Faces, heating: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean heating in each of the mesh's cells, which is 0 outside the grid, and their volumes."""
    powers, volumes = np.zeros(mesh.cells), np.zeros(mesh.cells)
    if mesh.span <= THIN_WEDGE:
        heating = heating.mean(axis=0, keepdims=True)
    pieces = 24 if mesh.dimension == 3 else 4
    each = int(np.clip(max(16 * heating.size, ENOUGH_PROBES) / (pieces * mesh.cells), 1, 1000))
    for cells, points, volume in mesh.samples(each):
        theta, r, z = cylindrical(points)
        # The corners of a flat face stick out of the cylinder a little.
        inside = (r >= (1 - FACET_DEPTH) * faces["r"][0]) & (r <= (1 + FACET_DEPTH) * faces["r"][-1])
        inside &= (z >= faces["z"][0]) & (z <= faces["z"][-1])
        theta = faces["theta"][0] + (theta - faces["theta"][0]) % np.ptp(faces["theta"])
        index = [
            np.searchsorted(faces[axis][1:size], at)
            for axis, at, size in zip(AXES, (theta, r, z), heating.shape, strict=True)
        ]
        np.add.at(powers, cells, np.where(inside, heating[tuple(index)], 0) * volume)
        np.add.at(volumes, cells, volume)
    return powers / np.maximum(volumes, 1e-300), volumes


def hand_back(options: argparse.Namespace) -> None:
    placement = placement_in(options.fields)
    if placement is None:
        raise UsageError(f"{options.fields} is not a file that `import` wrote")
    snapshot = Snapshot(snapshot_paths(options.results)[-1])
    heating = snapshot.cut(HEATING)
    source = cfd_files.read_source(
        options.mesh or Path(placement["path"]), placement["part"], placement["time"]
    )
    frame, origin, metres = (
        frame_along(placement["axis"]),
        np.array(placement["origin"]),
        METRES[placement["units"]],
    )
    mesh = Mesh(source.grid, frame, origin, metres)
    if mesh.cells != placement["cells"]:
        raise UsageError(
            f"{source.path} has {mesh.cells} cells, and had {placement['cells']}; import it again"
        )

    values, volumes = heating_on(mesh, snapshot.faces, heating)
    power = (
        np.sum(heating * cell_volumes(snapshot.faces))
        * mesh.share
        * math.tau
        / np.ptp(snapshot.faces["theta"])
    )
    # Heating and cooling may nearly cancel, so the shortfall is shared by size, and not made up by a factor.
    correction = (power - values @ volumes) / max(np.abs(values) @ volumes, 1e-300)
    if not abs(correction) <= MOST_CORRECTION:
        raise UsageError(
            f"the mesh takes {values @ volumes:.6g} W of {power:.6g} W, so it does not fill the gas;\n"
            f"{extents(mesh, snapshot.faces)}\nfit the grid, and its solids, to the mesh"
        )
    values += correction * np.abs(values)

    default = cfd_files.foam_field_path(source, HEATING) if source.is_foam else Path(f"{HEATING}.vtu")
    output = options.output or default
    if output.resolve() in (source.path, options.fields.resolve()):
        raise UsageError(f"{output} is an input; name another file with -o")
    if output.suffix == ".vtu":
        cfd_files.write_vtu(output, source.grid, HEATING, values)
    elif output.suffix == ".csv":
        table = np.c_[mesh.centres / metres @ frame + origin, volumes, values]
        np.savetxt(output, table, "%.17g", ",", header=f"x,y,z,volume,{HEATING}", comments="")
    elif source.is_foam:
        cfd_files.write_foam(output, source, values)
    else:
        raise UsageError(f"{output} should end in .vtu or .csv")
    part = f" in the mesh's {math.degrees(mesh.span):.6g} degrees" if mesh.share < 1 else ""
    print(f"Wrote {output}: {power:.10g} W{part}, kept by a correction of {100 * correction:.2g}%")


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="cfd", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="import | export")

    into = commands.add_parser("import", help="average a mesh's fields onto a case's grid")
    into.set_defaults(action=take_in)
    into.add_argument("mesh", type=Path, help="an OpenFOAM case's folder, an EnSight .case, or a VTK file")
    into.add_argument("case", type=Path, help="the case file; only its grid is read")
    into.add_argument("--axis", type=direction, required=True, help="x, y, z or X,Y,Z; --axis=-z reverses it")
    into.add_argument(
        "--origin",
        type=vector,
        required=True,
        metavar="X,Y,Z",
        help="where r and z are 0, in the mesh's units",
    )
    into.add_argument("--units", choices=METRES, required=True, help="of the mesh's lengths")
    into.add_argument("--field", action="append", default=[], help="may be repeated; default all")
    into.add_argument("--time", type=float, help="default the last")
    into.add_argument("--part", default="", help="an OpenFOAM region, an EnSight part or a VTK block")
    into.add_argument("--outside", choices=["nearest"], help="for cells in solids, which the mesh leaves out")
    into.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="as for lantern run")
    into.add_argument("-o", "--output", type=Path, default=Path("fields.h5"), help="default fields.h5")

    back = commands.add_parser("export", help=f"write {HEATING} onto the mesh's cells")
    back.set_defaults(action=hand_back)
    back.add_argument("fields", type=Path, help="the file that import wrote, which says where the mesh is")
    back.add_argument("results", type=Path, help="a run's folder, or one snapshot")
    back.add_argument("--mesh", type=Path, help="if it has moved")
    back.add_argument(
        "-o",
        "--output",
        type=Path,
        help=f".vtu or .csv; default a field in OpenFOAM's time folder, or {HEATING}.vtu",
    )

    options = parser.parse_args(arguments)
    options.action(options)
    return 0
