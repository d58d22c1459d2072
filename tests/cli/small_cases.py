"""Tiny cases for the tests of the commands and their files."""

import numpy as np


def walls(**wall):
    return {side: {"type": "wall", **wall} for side in ("r_max", "z_min", "z_max")}


def grid(r, z, theta):
    return {
        "r": {"min": 0, "max": 1, "cells": r},
        "z": {"min": 0, "max": 2, "cells": z},
        "theta": {"cells": theta},
    }


def glowing(**sections):
    """Hot gas at a fixed temperature between cold walls."""
    return {
        "grid": grid(5, 7, 6),
        "radiation": {"absorption": 1},
        "initial": {"temperature": "1000 + 300*x + 100*z"},
        "boundaries": walls(temperature=300),
        "time": {"steps": 6},
    } | sections


def coupled(**sections):
    """Moving gas and light in 3-D."""
    return {
        "grid": grid(7, 11, 6),
        "gas": {"evolve": "flow"},
        "radiation": {
            "absorption": {
                "model": "power_law",
                "coefficient": 2,
                "density_exponent": 1,
                "temperature_exponent": 0,
            }
        },
        "initial": {
            "density": "1 + 0.1*x*z",
            "temperature": "3000 + 200*y*z",
            "velocity_theta": "100*r",
            "radiation_temperature": 2000,
        },
        "boundaries": walls(temperature=1000, emissivity=0.8),
        "time": {"steps": 12, "max_substeps": 2},
        "output": {"probes": [{"name": "tip", "r": 0.4, "z": 1.2, "theta": 1}]},
    } | sections


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_same_arrays(one, other):
    """Two snapshots or checkpoints, as read by the fixture."""
    assert one.keys() == other.keys()
    for name in one.keys() - {"config", "record", "record_checksum"}:
        np.testing.assert_array_equal(one[name], other[name], err_msg=name)


def the_error(done):
    """The one message of a failed command."""
    assert done.stderr.count("lantern: error:") == 1, done.stderr
    return done.stderr.partition("lantern: error:")[2]
