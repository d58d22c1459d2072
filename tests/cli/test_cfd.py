"""scripts/cfd, on small meshes that the tests build."""

import itertools
import math
import re

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

pytest.importorskip("vtkmodules.vtkIOGeometry")
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkStructuredGrid
from vtkmodules.vtkIOLegacy import vtkStructuredGridWriter
from vtkmodules.vtkIOXML import vtkXMLStructuredGridWriter, vtkXMLUnstructuredGridReader

WALL = {"type": "wall", "temperature": 500}
ALONG_Z = ["--axis", "z", "--origin", "0,0,0", "--units", "m"]
ALONG_X = ["--axis", "x", "--origin", "0,0,0", "--units", "m"]


def vessel(angles=1, inner=0):
    return {
        "constants": {"R": 0.5},
        "grid": {
            "r": {"min": inner, "max": "R", "cells": 8},
            "z": {"max": "2*R", "cells": 10},
            "theta": {"cells": angles},
        },
        "radiation": {"absorption": 1},
        "initial": {"temperature": {"file": "fields.h5", "name": "T"}},
        "boundaries": dict.fromkeys(["r_max", "z_min", "z_max"] + ["r_min"] * (inner > 0), WALL),
        "time": {"end": "steady"},
    }


def cfd(lantern, *args, status=0):
    return lantern.execute(
        [str(word) for word in (lantern.root / "scripts/cfd", *args)],
        status,
        {"LANTERN": str(lantern.program)},
    )


def corners(nodes):
    """Of each cell of a structured block, in VTK's order of cells, from nodes laid out (k, j, i, 3)."""
    ends = [[slice(None, -1), slice(1, None)] if size > 1 else [slice(None)] for size in nodes.shape[:3]]
    return np.stack([nodes[index].reshape(-1, 3) for index in itertools.product(*ends)], axis=1)


def write_block(path, nodes, cell_data=None, point_data=None):
    grid, points = vtkStructuredGrid(), vtkPoints()
    points.SetData(numpy_to_vtk(nodes.reshape(-1, 3).copy(), deep=True))
    grid.SetDimensions(nodes.shape[2::-1])
    grid.SetPoints(points)
    for data, arrays in ((grid.GetCellData(), cell_data), (grid.GetPointData(), point_data)):
        for name, values in (arrays or {}).items():
            array = numpy_to_vtk(np.ascontiguousarray(values), deep=True)
            array.SetName(name)
            data.AddArray(array)
    writer = vtkStructuredGridWriter() if path.suffix == ".vtk" else vtkXMLStructuredGridWriter()
    writer.SetFileName(str(path))
    writer.SetInputData(grid)
    writer.Write()


def polar(radii, angles, heights):
    z, theta, r = np.meshgrid(heights, angles, radii, indexing="ij")
    return np.stack([r * np.cos(theta), r * np.sin(theta), z], axis=-1)


def integral(snapshot):
    areas = np.diff(snapshot["theta_faces"])[:, None] * np.diff(snapshot["r_faces"] ** 2 / 2)
    return np.sum(snapshot["radiative_heating"] * areas[..., None] * np.diff(snapshot["z_faces"]))


def test_a_tilted_mesh_in_millimetres_goes_in_and_its_heating_comes_back(lantern):
    nodes = polar(np.linspace(0.1, 0.5, 13), np.linspace(0, math.tau, 33), np.linspace(0, 1, 16))
    tilt = Rotation.from_euler("x", 30, degrees=True).as_matrix()
    x, y, z = nodes.reshape(-1, 3).T
    fields = {"T": 1200 + 600 * x - 200 * y + 300 * z, "U": np.c_[-y, x, 0 * z + 7] @ tilt.T}
    write_block(lantern.folder / "mesh.vts", 1000 * nodes @ tilt.T + [10, 20, 30], point_data=fields)
    case = lantern.write(vessel(angles=16, inner=0.1))
    axis = ",".join(map(str, tilt[:, 2]))
    cfd(lantern, "import", "mesh.vts", case, f"--axis={axis}", "--origin", "10,20,30", "--units", "mm")

    read = lantern.read(lantern.folder / "fields.h5")
    theta, r, z = np.meshgrid(read["theta"], read["r"], read["z"], indexing="ij")
    assert np.abs(read["T"] - (1200 + r * (600 * np.cos(theta) - 200 * np.sin(theta)) + 300 * z)).max() < 2
    np.testing.assert_allclose([read["U_r"], read["U_z"], read["U_theta"]], [0 * r, 0 * r + 7, r], atol=2e-3)

    result = lantern.run(case)
    cfd(lantern, "export", "fields.h5", result.directory)
    reader = vtkXMLUnstructuredGridReader()
    reader.SetFileName(str(lantern.folder / "radiative_heating.vtu"))
    reader.Update()
    heating = vtk_to_numpy(reader.GetOutput().GetCellData().GetArray("radiative_heating"))
    volumes = np.tile([ConvexHull(cell).volume for cell in corners(nodes)[:12]], 32 * 15)
    assert heating @ volumes == pytest.approx(integral(result.last), rel=1e-12)
    # Each block of 3 x 2 x 3 of the mesh's cells is one of 2 x 1 x 2 of the grid's.
    blocks = (heating * volumes).reshape(5, 3, 16, 2, 4, 3).sum(axis=(1, 3, 5)).transpose(1, 2, 0)
    powers = result.last["radiative_heating"] * r * 0.05 * 0.1 * math.tau / 16
    assert (
        np.abs(blocks - powers.reshape(16, 4, 2, 5, 2).sum(axis=(2, 4))).max() < 0.01 * np.abs(blocks).max()
    )


def write_ensight(folder, parts, temperature, is_binary):
    """EnSight Gold with two times. A part is a name, an element type and each element's corners."""

    def write(name, *records):
        with (folder / name).open("wb") as file:
            for record in records:
                if isinstance(record, str):
                    file.write(record.encode().ljust(80, b"\0") if is_binary else f"{record}\n".encode())
                    continue
                numbers = np.atleast_1d(record)
                kind, form = ("<i4", "%10d") if numbers.dtype.kind == "i" else ("<f4", "%12.5e")
                file.write(numbers.astype(kind).tobytes()) if is_binary else np.savetxt(
                    file, numbers, form, ""
                )

    geometry = ["C Binary"] * is_binary + ["a vessel", "in parts", "node id off", "element id off"]
    first, last = ["T"], ["T"]
    for number, (name, element, cells) in enumerate(parts, 1):
        nodes, ids = cells.reshape(-1, 3), 1 + np.arange(cells.size // 3).reshape(len(cells), -1)
        geometry += ["part", number, name, "coordinates", len(nodes), *nodes.T, element, len(cells), ids]
        first += ["part", number, element, np.full(len(cells), 300.0)]
        last += ["part", number, element, temperature(cells.mean(axis=1))]
    write("vessel.geo", *geometry)
    write("vessel.0.scl", *first)
    write("vessel.1.scl", *last)
    (folder / "vessel.case").write_text(
        "FORMAT\ntype: ensight gold\nGEOMETRY\nmodel: vessel.geo\nVARIABLE\n"
        "scalar per element: 1 T vessel.*.scl\nTIME\ntime set: 1\nnumber of steps: 2\n"
        "filename start number: 0\nfilename increment: 1\ntime values: 0 0.1\n"
    )


def write_blocks(folder, blocks, temperature):
    listed = ""
    for index, (name, nodes) in enumerate(blocks.items()):
        write_block(folder / f"{name}.vts", nodes, {"T": temperature(corners(nodes).mean(axis=1))})
        listed += f'<DataSet index="{index}" name="{name}" file="{name}.vts"/>'
    kind = "vtkMultiBlockDataSet"
    (folder / "vessel.vtm").write_text(
        f'<VTKFile type="{kind}" version="1.0"><{kind}>{listed}</{kind}></VTKFile>'
    )


@pytest.mark.parametrize("form", ["EnSight text", "EnSight binary", "VTK blocks"])
def test_a_mesh_in_parts_goes_in_without_its_boundaries(lantern, form):
    radii, angles = np.linspace(0.1, 0.5, 9), np.linspace(0, math.tau, 25)
    blocks = {
        "wall": polar([0.5], angles, np.linspace(0, 1, 11)),
        "upper": polar(radii, angles, np.linspace(0.4, 1, 7)),
        "lower": polar(radii, angles, np.linspace(0, 0.4, 5)),
    }

    def temperature(centres):
        return 1000 + 500 * centres[:, 2]

    if form == "VTK blocks":
        write_blocks(lantern.folder, blocks, temperature)
    else:
        order = [0, 1, 3, 2, 4, 5, 7, 6]
        parts = [("wall", "quad4", corners(blocks["wall"])[:, order[:4]])]
        parts += [(name, "hexa8", corners(blocks[name])[:, order]) for name in ("upper", "lower")]
        write_ensight(lantern.folder, parts, temperature, form == "EnSight binary")
    mesh, case = "vessel.vtm" if form == "VTK blocks" else "vessel.case", lantern.write(vessel(inner=0.1))
    cfd(lantern, "import", mesh, case, *ALONG_Z)
    result = lantern.run(case)
    np.testing.assert_allclose(result.first["temperature"][0] - 500 * result.first["z"], 1000, rtol=1e-6)

    cfd(lantern, "export", "fields.h5", result.directory, "-o", "back.csv")
    back = np.genfromtxt(lantern.folder / "back.csv", delimiter=",", names=True)
    cells = np.concatenate([corners(blocks[name]) for name in ("upper", "lower")])
    np.testing.assert_allclose(np.c_[back["x"], back["y"], back["z"]], cells.mean(axis=1), atol=1e-6)
    volumes = np.tile([ConvexHull(cell).volume for cell in cells[:8]], len(cells) // 8)
    assert back["radiative_heating"] @ volumes == pytest.approx(integral(result.last), rel=1e-6)

    assert "z from 0.4 to 1," in cfd(lantern, "import", mesh, case, *ALONG_Z, "--part=upper", status=2).stderr
    if form != "VTK blocks":
        cfd(lantern, "import", mesh, case, *ALONG_Z, "--time", "0.1")
        cfd(lantern, "import", mesh, case, *ALONG_Z, "--time", "0")
        np.testing.assert_allclose(lantern.read(lantern.folder / "fields.h5")["T"], 300, rtol=1e-12)


def write_foam_wedge(case, rings, layers, half_angle):
    """A wedge along x, numbered with the ring fastest. Returns its cells' radii, lengths and volumes."""

    def write(path, kind, body):
        (case / path).parent.mkdir(parents=True, exist_ok=True)
        header = f"FoamFile {{ version 2.0; format ascii; class {kind}; object {path.split('/')[-1]}; }}\n"
        (case / path).write_text(header + body)

    def listed(items):
        return f"{len(items)}\n(\n" + "\n".join(map(str, items)) + "\n)\n"

    radii, cos, sin = np.linspace(0, 0.5, rings + 1), math.cos(half_angle), math.sin(half_angle)
    points = [
        f"({j / layers} {r * cos} {side * r * sin})"
        for j in range(layers + 1)
        for r in radii
        for side in (-1, 1)
    ]

    def face(*nodes):
        ids = list(dict.fromkeys(2 * (j * (rings + 1) + i) + side * (i > 0) for i, j, side in nodes))
        return f"{len(ids)}({' '.join(map(str, ids))})"

    groups = {name: [] for name in ("inside", "walls", "back", "front")}
    for j, i in itertools.product(range(layers), range(rings)):
        cell = j * rings + i
        outer = face((i + 1, j, 0), (i + 1, j, 1), (i + 1, j + 1, 1), (i + 1, j + 1, 0))
        groups["inside" if i + 1 < rings else "walls"].append((outer, cell, cell + 1))
        end = [(i, j + 1, 0), (i + 1, j + 1, 0), (i + 1, j + 1, 1), (i, j + 1, 1)]
        groups["inside" if j + 1 < layers else "walls"].append((face(*end), cell, cell + rings))
        if j == 0:
            groups["walls"].append((face(*[(a, 0, side) for a, _, side in end[::-1]]), cell, None))
        groups["back"].append((face((i, j, 0), (i + 1, j, 0), (i + 1, j + 1, 0), (i, j + 1, 0)), cell, None))
        groups["front"].append((face((i, j, 1), (i, j + 1, 1), (i + 1, j + 1, 1), (i + 1, j, 1)), cell, None))
    faces, owners, neighbours = zip(*itertools.chain(*groups.values()), strict=True)
    starts = dict(zip(list(groups)[1:], itertools.accumulate(map(len, groups.values())), strict=False))
    kinds = {"walls": "wall", "back": "wedge", "front": "wedge"}
    patches = [
        f"{name} {{ type {kinds[name]}; nFaces {len(groups[name])}; startFace {at}; }}"
        for name, at in starts.items()
    ]
    write("constant/polyMesh/points", "vectorField", listed(points))
    write("constant/polyMesh/faces", "faceList", listed(faces))
    write("constant/polyMesh/owner", "labelList", listed(owners))
    write("constant/polyMesh/neighbour", "labelList", listed(neighbours[: starts["walls"]]))
    write("constant/polyMesh/boundary", "polyBoundaryMesh", listed(patches))
    write(
        "system/controlDict",
        "dictionary",
        "startTime 0; endTime 2; deltaT 1; writeControl timeStep; writeInterval 1;",
    )

    r, z = np.tile((radii[1:] + radii[:-1]) / 2, layers), np.repeat((np.arange(layers) + 0.5) / layers, rings)
    sides = "boundaryField { walls { type zeroGradient; } back { type wedge; } front { type wedge; } }"
    fields = {"0/T": 300 + 0 * r, "2/T": 1500 - 1000 * r + 200 * z, "2/H2O": 0.2 + 0 * r, "2/N2": 0.8 + 0 * r}
    for path, values in fields.items():
        write(
            path,
            "volScalarField",
            f"dimensions [0 0 0 0 0 0 0]; internalField nonuniform List<scalar> {listed(values)};\n{sides}",
        )
    return r, z, np.tile(np.diff(radii**2) * cos * sin / layers, layers)


def test_an_openfoam_wedge_gets_a_field_with_its_share_of_the_heating(lantern):
    r, z, volumes = write_foam_wedge(lantern.folder / "foam", 8, 10, math.radians(2.5))
    case = lantern.write(vessel())
    cfd(lantern, "import", "foam", case, *ALONG_X)
    read = lantern.read(lantern.folder / "fields.h5")
    np.testing.assert_allclose(read["T"][0].T.ravel(), 1500 - 1000 * r + 200 * z, rtol=1e-7)
    np.testing.assert_allclose(read["molar_mass"], 1 / (0.2 / 0.018015 + 0.8 / 0.028014), rtol=1e-7)

    result = lantern.run(case)
    cfd(lantern, "export", "fields.h5", result.directory)
    text = (lantern.folder / "foam/2/radiative_heating").read_text()
    heating = np.array(re.search(r"80\s*\((.*?)\)", text, re.DOTALL)[1].split(), dtype=float)
    assert heating @ volumes == pytest.approx(integral(result.last) * 5 / 360, rel=2e-7)
    assert (
        np.abs(heating - result.last["radiative_heating"][0].T.ravel()).max() < 3e-3 * np.abs(heating).max()
    )
    assert "front { type wedge; }" in text

    cfd(lantern, "import", "foam", case, *ALONG_X, "--time", "0")
    assert np.all(np.abs(lantern.read(lantern.folder / "fields.h5")["T"] - 300) < 1e-9)


def test_a_flat_axisymmetric_mesh_is_swept_round_the_axis(lantern):
    nodes = polar(np.linspace(0, 0.5, 17), [0], np.linspace(0, 1, 21))[..., [2, 0, 1]]
    z, r, _ = corners(nodes).mean(axis=1).T
    write_block(
        lantern.folder / "flat.vtk",
        nodes,
        cell_data={"T": 1000 + 500 * z},
        point_data={"T": np.zeros(17 * 21)},
    )
    case = lantern.write(vessel())
    cfd(lantern, "import", "flat.vtk", case, *ALONG_X)
    result = lantern.run(case)
    np.testing.assert_allclose(result.first["temperature"][0, 3], 1000 + 500 * result.first["z"], rtol=1e-12)
    cfd(lantern, "export", "fields.h5", result.directory, "-o", "back.csv")
    back = np.genfromtxt(lantern.folder / "back.csv", delimiter=",", names=True)
    np.testing.assert_allclose([back["x"], back["y"]], [z, r], rtol=1e-12)
    assert back["radiative_heating"] @ (math.tau * r / 32 / 20) == pytest.approx(
        integral(result.last), rel=1e-12
    )


def test_a_mesh_that_does_not_fill_the_grid_is_refused(lantern):
    nodes = polar(np.linspace(0.25, 0.5, 5), np.linspace(0, math.tau, 25), np.linspace(0, 1, 5))
    write_block(lantern.folder / "ring.vts", nodes, cell_data={"T": np.full(4 * 24 * 4, 1500.0)})
    (lantern.folder / "cut.vts").write_bytes((lantern.folder / "ring.vts").read_bytes()[:2000])
    case = lantern.write(vessel())
    assert (
        "the mesh has r from 0.25 to 0.5"
        in cfd(lantern, "import", "ring.vts", case, *ALONG_Z, status=2).stderr
    )
    assert "cannot be read" in cfd(lantern, "import", "cut.vts", case, *ALONG_Z, status=2).stderr
    assert not (lantern.folder / "fields.h5").exists()
    assert (
        "not from an import"
        in cfd(lantern, "import", "ring.vts", case, *ALONG_Z, "-o", case, status=2).stderr
    )

    cfd(lantern, "import", "ring.vts", case, *ALONG_Z, "--outside", "nearest")
    result = lantern.run(case)
    np.testing.assert_allclose(result.first["temperature"], 1500, rtol=1e-14)
    assert "does not fill the gas" in cfd(lantern, "export", "fields.h5", result.directory, status=2).stderr
