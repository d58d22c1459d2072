#!/usr/bin/env bash
# Starts the tool in lantern_tools/ that the link to this file is named after.
scripts=$(dirname "$(readlink -f "$0")")
# shellcheck source=scripts/environment.sh
source "$scripts/environment.sh"

name=${LANTERN_TOOL:-${0##*/}}
unset LANTERN_TOOL
if [[ ${name#lantern-} == cfd ]]; then
  python=$(find_python numpy h5py vtkmodules) || {
    echo "$name: needs Python 3.10 or newer with NumPy, h5py and VTK (python3-vtk9, vtk-base or pip's vtk)" >&2
    exit 2
  }
elif ! python=$(find_python "${tool_modules[@]}"); then
  echo "$name: needs Python 3.10 or newer with NumPy, h5py, Matplotlib and PyYAML; see docs/install.md" >&2
  exit 2
fi
PYTHONUTF8=1 PYTHONSAFEPATH=1 PYTHONPATH=$scripts${PYTHONPATH:+:$PYTHONPATH} exec "$python" -m lantern_tools "${name#lantern-}" "$@"
