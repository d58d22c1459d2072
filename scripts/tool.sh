#!/usr/bin/env bash
# Starts the tool in lantern_tools/ that the link to this file is named after.
scripts=$(dirname "$(readlink -f "$0")")
# shellcheck source=scripts/environment.sh
source "$scripts/environment.sh"

name=${LANTERN_TOOL:-${0##*/}}
unset LANTERN_TOOL
if ! python=$(find_python "${tool_modules[@]}"); then
  echo "$name: needs Python 3.10 or newer with NumPy, h5py, Matplotlib and PyYAML; see docs/install.md" >&2
  exit 2
fi
PYTHONSAFEPATH=1 PYTHONPATH=$scripts${PYTHONPATH:+:$PYTHONPATH} exec "$python" -m lantern_tools "${name#lantern-}" "$@"
