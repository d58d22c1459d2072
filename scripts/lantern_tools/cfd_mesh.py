"""A CFD mesh in the cylinder's frame: its cells' volumes, points that sample them, and probes into it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkIdList, vtkPoints
from vtkmodules.vtkCommonDataModel import (
    VTK_PIXEL,
    VTK_POLYHEDRON,
    vtkCellLocatorStrategy,
    vtkPolyData,
    vtkStaticCellLocator,
    vtkStaticPointLocator,
    vtkUnstructuredGrid,
)
from vtkmodules.vtkFiltersCore import vtkProbeFilter

from .cfd_files import arrays_of
from .errors import UsageError

CHUNK = 100_000  # faces at a time, to bound memory
LEAST_GAP = math.radians(100)  # between the angles of a sector's points; a coarse whole circle has 90


def frame_along(axis: Sequence[float]) -> np.ndarray:
    """Rows are the cylinder's x, y and z. For an axis along x, y or z, theta starts at y, z or x."""
    z = np.array(axis, dtype=float) / np.linalg.norm(axis)
    x = np.roll(np.eye(3)[np.abs(z).argmax()], 1)
    x -= x @ z * z
    x /= np.linalg.norm(x)
    return np.array([x, np.cross(z, x), z])


def cylindrical(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    x, y, z = np.moveaxis(points, -1, 0)
    return np.arctan2(y, x), np.hypot(x, y), z


def as_points(points: np.ndarray) -> Any:
    made = vtkPoints()
    made.SetData(numpy_to_vtk(np.ascontiguousarray(points), deep=True))
    return made


def as_cloud(points: np.ndarray) -> Any:
    cloud = vtkPolyData()
    cloud.SetPoints(as_points(points))
    return cloud


def in_order(cell: Any) -> list[int]:
    """The corners of a flat cell, round its edge."""
    corners = [cell.GetPointId(n) for n in range(cell.GetNumberOfEdges())]
    return [corners[n] for n in (0, 1, 3, 2)] if cell.GetCellType() == VTK_PIXEL else corners


class Mesh:
    def __init__(self, grid: Any, frame: np.ndarray, origin: np.ndarray, metres: float) -> None:
        self.points = (vtk_to_numpy(grid.GetPoints().GetData()).astype(float) - origin) @ frame.T * metres
        self.file_grid = grid
        self.cells: int = grid.GetNumberOfCells()
        self.dimension: int = grid.GetCell(0).GetCellDimension()

        # The sector that the mesh fills lies opposite the widest gap in its points' angles.
        theta, r, _ = cylindrical(self.points)
        if not (r.max() > 0 and self.dimension >= 2):
            raise UsageError("the mesh has neither volumes nor a plane of cells")
        angles = np.sort(theta[r > 1e-3 * r.max()])
        gaps = np.diff(angles, append=angles[0] + math.tau)
        self.first_angle = float(angles[(gaps.argmax() + 1) % len(angles)])
        self.span = float(math.tau - gaps.max() if gaps.max() > LEAST_GAP else math.tau)
        if self.dimension == 2:
            if self.span > 1e-3:
                raise UsageError(
                    "the mesh is a surface, and not a half-plane from the axis; "
                    "check --axis and --origin, or export the volume"
                )
            self.points[:, 0], self.points[:, 1] = r, 0  # exactly flat, for the probes
        self.share = 1.0 if self.dimension == 2 else self.span / math.tau  # of the circle, in its volumes

    def faces(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Groups of faces: the cell of each, and its corners. A flat cell is its own face."""
        grid = self.file_grid
        types = vtk_to_numpy(grid.GetCellTypesArray())
        offsets, corners = (
            vtk_to_numpy(array)
            for array in (grid.GetCells().GetOffsetsArray(), grid.GetCells().GetConnectivityArray())
        )
        kinds = np.diff(offsets) * 256 + types
        for kind in np.unique(kinds):
            cells = np.flatnonzero(kinds == kind)
            if kind % 256 == VTK_POLYHEDRON:
                continue
            # Cells of one kind have their faces at the same places among their corners.
            model = grid.GetCell(cells[0]).NewInstance()
            model.DeepCopy(grid.GetCell(cells[0]))
            for n in range(model.GetNumberOfPoints()):
                model.GetPointIds().SetId(n, n)
            if model.GetCellDimension() < self.dimension:
                continue
            for n in range(max(model.GetNumberOfFaces(), 1)):
                places = in_order(model.GetFace(n) if self.dimension == 3 else model)
                for chunk in np.array_split(cells, len(cells) // CHUNK + 1):
                    yield chunk, corners[offsets[chunk, None] + places]
        yield from self.polyhedra

    @cached_property
    def polyhedra(self) -> list[tuple[np.ndarray, np.ndarray]]:
        by_size = defaultdict(list)
        ids = vtkIdList()
        for cell in np.flatnonzero(vtk_to_numpy(self.file_grid.GetCellTypesArray()) == VTK_POLYHEDRON):
            self.file_grid.GetFaceStream(cell, ids)
            stream, at = [ids.GetId(n) for n in range(ids.GetNumberOfIds())], 1
            while at < len(stream):
                by_size[stream[at]].append([cell, *stream[at + 1 : at + 1 + stream[at]]])
                at += stream[at] + 1
        chunks = (
            np.array(rows[n : n + CHUNK]) for rows in by_size.values() for n in range(0, len(rows), CHUNK)
        )
        return [(chunk[:, 0], chunk[:, 1:]) for chunk in chunks]

    @cached_property
    def centres(self) -> np.ndarray:
        """The mean of each cell's faces' middles."""
        sums = np.zeros((self.cells, 4))
        for cells, corners in self.faces():
            np.add.at(sums, cells, np.c_[self.points[corners].mean(axis=1), np.ones(len(cells))])
        return sums[:, :3] / np.maximum(sums[:, 3:], 1)

    def pieces(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Tetrahedra from each cell's centre to its edges: their cells, their four corners and their volumes.

        A face's pieces add up to the pyramid on its area vector and centroid, which is how finite-volume
        codes measure a cell with warped faces. A flat cell's pieces are swept round the axis.
        """
        for cells, corners in self.faces():
            first = self.points[corners]
            second, middle, apex = (
                np.roll(first, -1, axis=1),
                first.mean(axis=1, keepdims=True),
                self.centres[cells, None],
            )
            normals = np.cross(first - middle, second - middle) / 2
            areas, centroids = np.linalg.norm(normals, axis=2), (first + second + middle) / 3
            if self.dimension == 2:
                volumes = math.tau * centroids[..., 0] * areas
            else:
                shares = areas / np.maximum(areas.sum(axis=1, keepdims=True), 1e-300)
                height = (shares[..., None] * centroids).sum(axis=1) - apex[:, 0]
                volumes = shares * np.abs((normals.sum(axis=1) * height).sum(axis=1, keepdims=True)) / 3
            tetrahedra = np.stack(np.broadcast_arrays(first, second, middle, apex), axis=2)
            yield np.repeat(cells, corners.shape[1]), tetrahedra.reshape(-1, 4, 3), volumes.ravel()

    def samples(self, each: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """`each` points in every piece: their cells, their places and the volumes that they stand for."""
        # Sorted coordinates of points spread evenly in a cube are spread evenly in a simplex.
        spread = np.sort(
            (0.5 + np.arange(each)[:, None] * 1.2207440846 ** -np.arange(1.0, self.dimension + 1)) % 1
        )
        weights = np.diff(spread, prepend=0, append=1)
        weights += 1 / (self.dimension + 1) - weights.mean(axis=0)  # so that their mean is the centroid
        for cells, corners, volumes in self.pieces():
            for weight in weights:
                yield cells, weight @ corners[:, : len(weight)], volumes / each

    @cached_property
    def finder(self) -> Any:
        moved = vtkUnstructuredGrid()
        moved.ShallowCopy(self.file_grid)
        moved.SetPoints(as_points(self.points))
        for name in arrays_of(moved.GetCellData()):  # exporters often add a smoothed copy at the corners
            moved.GetPointData().RemoveArray(name)
        locator, strategy, probe = vtkStaticCellLocator(), vtkCellLocatorStrategy(), vtkProbeFilter()
        locator.SetDataSet(moved)
        locator.BuildLocator()
        strategy.SetCellLocator(locator)
        probe.SetFindCellStrategy(strategy)
        probe.SetSourceData(moved)
        probe.ComputeToleranceOff()
        probe.SetTolerance(1e-7 * np.abs(self.points).max())
        return probe

    def probe(self, points: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Which points lie in a cell, and the fields there: a cell's value, or one between its corners'."""
        self.finder.SetInputData(as_cloud(points))
        self.finder.Update()
        fields = {
            name: values.astype(float)
            for name, values in arrays_of(self.finder.GetOutput().GetPointData()).items()
        }
        return fields.pop(self.finder.GetValidPointMaskArrayName()) > 0, fields

    def nearest_centres(self, points: np.ndarray) -> np.ndarray:
        locator = vtkStaticPointLocator()
        locator.SetDataSet(as_cloud(self.centres))
        locator.BuildLocator()
        return self.centres[[locator.FindClosestPoint(point) for point in points]]
