"""Reads a CFD mesh through VTK, and writes a field back onto its cells."""

import gzip
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringOutputWindow
from vtkmodules.vtkCommonDataModel import vtkCompositeDataSet, vtkUnstructuredGrid
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkFiltersCore import vtkAppendFilter
from vtkmodules.vtkIOEnSight import vtkGenericEnSightReader
from vtkmodules.vtkIOGeometry import vtkOpenFOAMReader
from vtkmodules.vtkIOLegacy import vtkGenericDataObjectReader
from vtkmodules.vtkIOXML import vtkXMLGenericDataObjectReader, vtkXMLUnstructuredGridWriter

from .errors import UsageError

XML_SUFFIXES = (".vtu", ".vts", ".vtr", ".vti", ".vtp", ".vtm", ".pvtu", ".pvts", ".pvtr", ".pvti", ".pvtp")
# A field's patch must have the mesh's type where that is one of these.
FOAM_CONSTRAINTS = ("empty", "wedge", "symmetry", "cyclic", "nonConformal")


@dataclass
class Source:
    """One time of a mesh, with the cells of all its parts in the file's order."""

    path: Path
    part: str
    time: float | None
    grid: Any  # a vtkUnstructuredGrid

    @property
    def is_foam(self) -> bool:
        return self.path.is_dir()


def foam_reader(case: Path, part: str) -> Any:
    if not any((case / "constant" / part / "polyMesh").glob("points*")):
        regions = sorted(mesh.parent.name for mesh in case.glob("constant/*/polyMesh"))
        advice = f"name a region with --part: {', '.join(regions)}" if regions else "is it an OpenFOAM case?"
        raise UsageError(f"{case} has no mesh in {Path('constant', part, 'polyMesh')}; {advice}")
    reader = vtkOpenFOAMReader()
    reader.SetFileName(str(case / "system" / "controlDict"))
    reader.CreateCellToPointOff()
    if hasattr(reader, "DecomposePolyhedraOff"):  # later versions never split a cell
        reader.DecomposePolyhedraOff()
    reader.UpdateInformation()
    for n in range(reader.GetNumberOfPatchArrays()):
        name = reader.GetPatchArrayName(n)
        reader.SetPatchArrayStatus(name, name.strip("/") == f"{part}/internalMesh".strip("/"))
    return reader


def foam_times(case: Path) -> dict[float, Path]:
    named = (folder for folder in case.iterdir() if re.fullmatch(r"-?\d+(\.\d*)?(e[-+]?\d+)?", folder.name))
    return {float(folder.name): folder for folder in named}


def reader_for(path: Path, part: str) -> Any:
    if path.is_dir():
        return foam_reader(path, part)
    suffix = path.suffix.lower()
    if suffix in (".case", ".encas"):
        reader = vtkGenericEnSightReader()
        reader.SetCaseFileName(str(path))
        return reader
    if suffix not in (".vtk", *XML_SUFFIXES):
        raise UsageError(
            f"{path} is not an OpenFOAM case, an EnSight .case, or .vtk, {', '.join(XML_SUFFIXES)}"
        )
    reader = vtkGenericDataObjectReader() if suffix == ".vtk" else vtkXMLGenericDataObjectReader()
    reader.SetFileName(str(path))
    if suffix == ".vtk":
        reader.ReadAllScalarsOn()
        reader.ReadAllVectorsOn()
    return reader


def parts_of(data: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(data, vtkCompositeDataSet):
        yield "", data
        return
    walk = data.NewIterator()
    walk.InitTraversal()
    while not walk.IsDoneWithTraversal():
        yield (
            (walk.GetCurrentMetaData().Get(vtkCompositeDataSet.NAME()) or "").strip(),
            walk.GetCurrentDataObject(),
        )
        walk.GoToNextItem()


def read_source(path: Path, part: str = "", time: float | None = None) -> Source:
    """The last time, unless one is named."""
    if not path.exists():
        raise UsageError(f"{path} does not exist")
    path = path.resolve().parent if path.suffix in (".foam", ".OpenFOAM") else path.resolve()
    complaints = vtkStringOutputWindow()
    vtkOutputWindow.SetInstance(complaints)
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)

    reader = reader_for(path, part)
    reader.UpdateInformation()
    times = reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS()) or ()
    if (
        time is None
        and (path / "processor0").is_dir()
        and max(foam_times(path / "processor0"), default=0) > max(times, default=0)
    ):
        raise UsageError(f"the last time of {path} is still in its processor folders; run reconstructPar")
    chosen = [step for step in times if time is None or math.isclose(step, time, rel_tol=1e-6)]
    if time is not None and not chosen:
        raise UsageError(
            f"{path} has no time {time:g}; it has {', '.join(f'{step:g}' for step in times) or 'none'}"
        )
    reader.UpdateTimeStep(chosen[-1]) if chosen else reader.Update()

    output = reader.GetOutputDataObject(0)
    parts = [(name, data) for name, data in parts_of(output) if data and data.GetNumberOfCells()]
    # VTK goes on after most errors, with a part of the data. OpenFOAM's unused fields are often unreadable.
    if not parts or ("ERROR" in complaints.GetOutput() and not path.is_dir()):
        cause = "".join(complaints.GetOutput().splitlines()[1:2]).partition("): ")[2]
        raise UsageError(f"{path} cannot be read: {cause or 'it has no cells'}")
    if part and not path.is_dir():
        if part not in dict(parts):
            raise UsageError(f"{path} has no part '{part}'; its parts are {', '.join(dict(parts))}")
        parts = [(name, data) for name, data in parts if name == part]
    # The lower-dimensional parts are the boundaries.
    dimension = max(data.GetCell(0).GetCellDimension() for _, data in parts)
    merged = vtkAppendFilter()
    for _, data in parts:
        if data.GetCell(0).GetCellDimension() == dimension:
            merged.AddInputData(data)
    merged.Update()
    return Source(path, part, chosen[-1] if chosen else None, merged.GetOutput())


def arrays_of(data: Any) -> dict[str, np.ndarray]:
    arrays = (data.GetArray(n) for n in range(data.GetNumberOfArrays()))
    return {array.GetName(): vtk_to_numpy(array) for array in arrays if array and array.GetName()}


def write_vtu(path: Path, grid: Any, name: str, values: np.ndarray) -> None:
    copy = vtkUnstructuredGrid()
    copy.CopyStructure(grid)
    array = numpy_to_vtk(values, deep=True)
    array.SetName(name)
    copy.GetCellData().AddArray(array)
    writer = vtkXMLUnstructuredGridWriter()
    writer.SetFileName(str(path))
    writer.SetInputData(copy)
    if not writer.Write() or writer.GetErrorCode():
        raise OSError(f"{path} cannot be written")


def foam_field_path(source: Source, name: str) -> Path:
    times = foam_times(source.path)
    return times[min(times, key=lambda time: abs(time - (source.time or 0)))] / source.part / name


def write_foam(path: Path, source: Source, values: np.ndarray) -> None:
    """A volScalarField in W/m^3."""
    boundary = next((source.path / "constant" / source.part / "polyMesh").glob("boundary*"))
    text = (
        gzip.decompress(boundary.read_bytes()) if boundary.suffix == ".gz" else boundary.read_bytes()
    ).decode(errors="replace")
    patches = [
        f"    {patch} {{ type {kind if kind.startswith(FOAM_CONSTRAINTS) else 'zeroGradient'}; }}\n"
        for patch, kind in re.findall(r"([^\s(){};]+)\s*\{[^{}]*?\btype\s+(\w+)\s*;", text)
    ]
    with path.open("w", encoding="utf-8") as file:
        file.write(f"FoamFile {{ version 2.0; format ascii; class volScalarField; object {path.name}; }}\n\n")
        file.write(
            f"dimensions [1 -1 -3 0 0 0 0];\n\ninternalField nonuniform List<scalar>\n{len(values)}\n(\n"
        )
        np.savetxt(file, values, "%.17g")
        file.write(f");\n\nboundaryField\n{{\n{''.join(patches)}}}\n")
