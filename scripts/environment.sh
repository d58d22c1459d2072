# shellcheck shell=bash
# Finds what the set-up installed for a user without root. Source it to have that in your own shell too.

lantern_packages=${LANTERN_PACKAGES:-${XDG_DATA_HOME:-$HOME/.local/share}/lantern}

use_packages() {
  local prefix=$lantern_packages/native
  if [[ -d $prefix/conda-meta && :$PATH: != *":$prefix/bin:"* ]]; then
    export PATH=$prefix/bin:$PATH
    export CMAKE_PREFIX_PATH=$prefix${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
    # These libraries need their own C++ runtime, which may be newer than the compiler's.
    export LDFLAGS="-L$prefix/lib -Wl,-rpath,$prefix/lib ${LDFLAGS:-}"
  fi
}

# Prints the first Python that has all the named modules.
find_python() {
  local candidate
  for candidate in python3 "$lantern_packages/python/bin/python3" /usr/bin/python3; do
    "$candidate" -c 'import importlib.util, sys
if sys.version_info < (3, 10) or not all(map(importlib.util.find_spec, sys.argv[1:])): sys.exit(1)
print(sys.executable)' "$@" 2>/dev/null && return
  done
  return 1
}

# What the Python tools import.
tool_modules=(numpy h5py matplotlib yaml)

use_packages
