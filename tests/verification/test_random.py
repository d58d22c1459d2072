"""The first few random cases, and some that once failed. `scripts/verify --random N` runs any number."""

import pytest

from lantern_verification.cases import ROOT
from lantern_verification.random_checks import judge


@pytest.mark.parametrize(
    "seed",
    [
        *range(36),
        38,
        47,
        145,
        155,
        302,
        595,
        926,
        928,
        1194,
        1525,
        1542,
        1756,
        1879,
        2266,
        20924,
        21042,
        22305,
    ],
)
def test_random_case(lantern, seed):
    assert [check for check in judge(lantern.run, seed, lantern.folder).checks if not check.passed] == []


def test_the_command_runs_random_cases(lantern):
    done = lantern.execute([ROOT / "scripts/verify", "--random", 2, "--seed", 3, "--device", "cpu"])
    assert "2 of 2 random cases passed" in done.stdout
