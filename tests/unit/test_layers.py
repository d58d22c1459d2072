"""Holds the source to the plan in docs/architecture.md."""

import re
import subprocess

import pytest
from conftest import PROGRAM, ROOT

# A folder may include itself and those on earlier lines.
ORDER = [
    ["base"],
    ["physics"],
    ["grid"],
    ["backend"],
    ["parallel"],
    ["problem"],
    ["input", "state"],
    ["imex"],
    ["transport"],
    ["output"],
    ["simulation"],
    ["app"],
]
LEVEL = {folder: level for level, folders in enumerate(ORDER) for folder in folders}

# What only some folders, or files, may name.
CONFINED = {
    "MPI": (r"<mpi[.-]|\bMPIX?_(?!COMM_WORLD)\w+", ["parallel"]),
    "MPI_COMM_WORLD": (r"\bMPI_COMM_WORLD\b", ["app/main.cpp"]),
    "starting MPI": (r"\bMPI_(Init|Finalize)", ["src/parallel/process.cpp"]),
    "setting variables": (r"\b(setenv|putenv|unsetenv|omp_set_num_threads)\(", ["src/parallel/process.cpp"]),
    "the process's set-up": (r"parallel/process\.hpp", ["app", "src/parallel/process.cpp"]),
    "HDF5": (r"<hdf5|\bH5[A-Z]+[a-z_]|\bhid_t\b", ["input", "output"]),
    "yaml-cpp": (r"<yaml-cpp|\bYAML::", ["input"]),
    "CUDA": (
        r"<cuda|<nvtx|\bcuda[A-Z]\w+|\b(threadIdx|blockIdx|__global__|__shared__|__shfl\w+)\b",
        ["backend"],
    ),
    "PTX": (r"\b(asm|__asm__)\b", ["backend"]),
    "intrinsics": (r"intrin\.h>|\b_mm\d*_\w+|\b__m\d+\w*|\b__builtin_ia32", ["backend"]),
}


def folder_of(path):
    return re.match(r"(?:src/)?(\w+)", path)[1]


@pytest.fixture(scope="module")
def sources():
    """The code of each file, without its comments."""
    paths = [path for top in ("app", "src") for path in (ROOT / top).rglob("*.[ch]*")]
    return {str(path.relative_to(ROOT)): re.sub(r"//.*", "", path.read_text()) for path in paths}


def test_includes_run_one_way(sources):
    includes = [
        (path, name)
        for path, text in sources.items()
        for name in re.findall(r'#\s*include "(.+)"', text)
        if not (path.startswith("app/") and (ROOT / "app" / name).exists())
    ]
    assert len(includes) > len(sources)
    backwards = [
        f"{path} includes {name}"
        for path, name in includes
        if folder_of(name) != folder_of(path) and LEVEL[folder_of(name)] >= LEVEL[folder_of(path)]
    ]
    assert backwards == []


@pytest.mark.parametrize("library", CONFINED)
def test_libraries_keep_to_their_folders(sources, library):
    pattern, homes = CONFINED[library]
    users = [path for path, text in sources.items() if re.search(pattern, text)]
    assert users, "the pattern finds nothing"
    assert [path for path in users if path not in homes and folder_of(path) not in homes] == []


def test_nothing_runs_before_main():
    """Apart from what <iostream> and muparser's header add to each file that includes them."""
    listing = subprocess.check_output(["nm", "-C", PROGRAM.with_name("liblantern_core.a")], text=True)
    objects = re.findall(r"^(\S+\.cpp)\.o:\n((?:.+\n)+)", listing, re.MULTILINE)
    assert len(objects) > 40
    ours = [(name, text) for name, text in objects if "ios_base::Init" not in text and " mu::" not in text]
    assert [name for name, text in ours if "_GLOBAL__sub_I" in text] == []
