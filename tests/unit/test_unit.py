"""Runs the GoogleTest program: each test alone, and the Parallel* suites on several ranks."""

import os
import re
import subprocess

import pytest
from conftest import ENVIRONMENT, PROGRAM

UNIT_TESTS = PROGRAM.with_name("lantern_tests")


def listed():
    """One parameter for each test. Without the program there is one that fails, saying so."""
    if not UNIT_TESTS.exists():
        return ["*"]
    command = [UNIT_TESTS, "--gtest_list_tests"]
    listing = subprocess.run(
        command, env=ENVIRONMENT | os.environ, capture_output=True, text=True, check=True
    )
    names = [
        suite + test
        for suite, tests in re.findall(r"^(\S+\.).*\n((?:  .*\n)+)", listing.stdout, re.MULTILINE)
        for test in re.findall(r"^  (\S+)", tests, re.MULTILINE)
    ]
    return [pytest.param(name, marks=[] if "Slow" in name else pytest.mark.sanitize) for name in names]


def run(lantern, pattern, ranks=1):
    assert UNIT_TESTS.exists(), "configure with -DLANTERN_TESTS=ON, or use scripts/test"
    output = lantern.execute([*lantern.launcher(ranks), UNIT_TESTS, f"--gtest_filter={pattern}"]).stdout
    assert "[ RUN      ]" in output, f"no test matches {pattern}"
    return output


@pytest.mark.parametrize("name", listed())
def test_unit(lantern, name):
    if skipped := re.search(r"Skipped\n(.*)", run(lantern, name)):
        pytest.skip(skipped[1])


@pytest.mark.parametrize("ranks", [pytest.param(2, marks=pytest.mark.sanitize), 3, 4, 6])
def test_parallel_suites(lantern, ranks):
    run(lantern, "Parallel*:*/Parallel*" + ("-*Slow*" if ranks == 2 else ""), ranks)
