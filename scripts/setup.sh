# shellcheck shell=bash
# The set-up that scripts/run and scripts/test share: installs what is missing, then builds.

root=$(cd -P "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${LANTERN_BUILD:-$root/build}
# shellcheck source=scripts/environment.sh
source "$root/scripts/environment.sh"

# What is looked for, then Debian's packages for it, then conda-forge's.
dependencies='
compiler       g++                         cxx-compiler,c-compiler,binutils
cmake          cmake                       cmake
ninja          ninja-build                 ninja
MPI            libopenmpi-dev,openmpi-bin  openmpi
HDF5           libhdf5-dev                 hdf5
yaml-cpp       libyaml-cpp-dev             yaml-cpp
fmt            libfmt-dev                  fmt
CLI11          libcli11-dev                cli11
nlohmann_json  nlohmann-json3-dev          nlohmann_json
muparser       libmuparser-dev             muparser
nanoflann      libnanoflann-dev            nanoflann
GTest          libgtest-dev                gtest
numpy          python3-numpy               numpy
h5py           python3-h5py                h5py
matplotlib     python3-matplotlib          matplotlib-base
yaml           python3-yaml                pyyaml
scipy          python3-scipy               scipy
pytest         python3-pytest              pytest
xdist          python3-pytest-xdist        pytest-xdist
xarray         python3-xarray              xarray
h5netcdf       python3-h5netcdf            h5netcdf
vtkmodules     -                           vtk-base
'
libraries=(MPI HDF5 yaml-cpp fmt CLI11 nlohmann_json muparser nanoflann)

say() { echo "lantern: $*" >&2; }
have() { command -v "$1" >/dev/null; }
can_use_apt() { ((EUID == 0)) && have apt-get; }
cores() { env -u OMP_NUM_THREADS nproc; }

# packages COLUMN NAME...
packages() {
  awk -v column="$1" -v names=" ${*:2} " 'NF && index(names, " " $1 " ") {print $column}' <<<"$dependencies" |
    grep -vx -- - | tr , '\n'
}

apt_install() {
  say "installing $*"
  apt-get -qq update || say "some package lists could not be updated"
  DEBIAN_FRONTEND=noninteractive apt-get -qq -o Dpkg::Use-Pty=0 install --no-install-recommends "$@" >/dev/null
}

# install_missing native|python NAME...: Python has its own prefix, so that its HDF5 never hides a cluster's.
install_missing() {
  local prefix=$lantern_packages/$1 conda action=create debian forge
  shift
  mapfile -t debian < <(packages 2 "$@")
  mapfile -t forge < <(packages 3 "$@")
  if can_use_apt; then
    apt_install "${debian[@]}"
  elif conda=$(type -P micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}" | head -n 1); [[ $conda ]]; then
    say "installing ${forge[*]} from conda-forge into $prefix"
    [[ -d $prefix/conda-meta ]] && action=install
    "$conda" "$action" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${forge[@]}" &&
      use_packages
  else
    say "missing: $*. Load modules that give them, or put micromamba or conda on PATH and try again, or run"
    say "  sudo apt-get install ${debian[*]}"
    return 1
  fi
}

missing_tools() {
  "${CXX:-c++}" -std=c++20 -E -x c++ - >/dev/null 2>&1 <<<$'#if __GNUC__ < 12 && !__clang__\n#error\n#endif' ||
    echo compiler
  { echo cmake version 3.25; cmake --version 2>/dev/null | sed -n 1p; } | sort -CV && have cmake || echo cmake
  have ninja || have make || echo ninja
}

# Asks CMake, which knows about modules and environments.
missing_libraries() {
  local probe
  probe=$(mktemp -d)
  cmake -S "$root/cmake/probe" -B "$probe" "-DWANTED=${libraries[*]}" | sed -n 's/^-- missing: //p'
  rm -rf "$probe"
}

provide_tools() {
  local missing
  mapfile -t missing < <(missing_tools)
  # conda-forge's compiler does not link against the system's libraries.
  if [[ ${missing[0]:-} == compiler ]] && ! can_use_apt; then missing+=("${libraries[@]}"); fi
  if ((${#missing[@]})); then install_missing native "${missing[@]}"; fi
  hash -r
  if [[ $(missing_tools) ]]; then
    say "the build needs g++ 12 and CMake 3.25, or newer; these are too old: $(missing_tools | xargs)"
    return 1
  fi
  if have ninja; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
}

# provide_python MODULE...
provide_python() {
  find_python "$@" >/dev/null || { install_missing python "$@" && find_python "$@" >/dev/null; }
}

configure() {
  local missing link_flags=${LDFLAGS:-}
  cmake -S "$root" -B "$build" "$@" >/dev/null 2>&1 && return
  mapfile -t missing < <(missing_libraries)
  if ((${#missing[@]})); then
    install_missing native "${missing[@]}"
    # Keep a build that has worked, unless it now needs flags that CMake reads only once.
    [[ -f $build/cmake_install.cmake && $link_flags == "${LDFLAGS:-}" ]] || set -- --fresh "$@"
  fi
  cmake -S "$root" -B "$build" --log-level=WARNING "$@"
}

# build_lantern TARGET [CMAKE OPTION]...
build_lantern() {
  provide_tools
  if ! have nvcc && [[ -x ${CUDA_HOME:-/usr/local/cuda}/bin/nvcc ]]; then
    export PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
  fi
  configure "${@:2}"
  cmake --build "$build" --target "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(cores)}"
  export LANTERN=$build/lantern
  if [[ -e /dev/nvidiactl ]] && ! grep -q kernels_cuda "$build/compile_commands.json"; then
    say "this build has no CUDA, so the GPU stays idle: to use it, put nvcc on PATH and delete $build"
    export CUDA_VISIBLE_DEVICES=
  fi
}
