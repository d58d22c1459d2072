# Everything that builds, runs and tests Lantern, for users without root:
#   conda env create -f environment.yml && conda activate lantern
# For GPUs, add cuda-nvcc, cuda-cudart-dev, cuda-cudart-static and cuda-nvtx-dev, or use the machine's toolkit.
name: lantern
channels:
  - conda-forge
  - nodefaults
dependencies:
  - binutils
  - c-compiler
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - openmpi
  - hdf5
  - yaml-cpp
  - fmt
  - cli11
  - nlohmann_json
  - muparser
  - nanoflann
  # The Python tools
  - python >=3.10
  - numpy
  - h5py
  - matplotlib-base
  - pyyaml
  # The tests
  - gtest
  - scipy
  - pytest
  - pytest-xdist
  - xarray
  - h5netcdf
  - vtk-base
