"""The first few random cases, and some that have found faults. `scripts/verify --random COUNT` runs any number."""

import pytest

from lantern_verification.cases import ROOT
from lantern_verification.random_checks import judge

ONCE_FAILED = {
    638: "stiff cooling under negative weights",
    751: "noise from the balance of a swirl",
    1013: "gas that falls away from a floor",
    1153: "ghost cells wider than the hole",
    1244: "stiff cooling under negative weights, with light",
    1386: "a lamp in the dark under negative weights",
}


@pytest.mark.parametrize("seed", [*range(36), *ONCE_FAILED])
def test_random_case(lantern, seed):
    assert [check for check in judge(lantern.run, seed, lantern.folder).checks if not check.passed] == []


def test_the_command_runs_random_cases(lantern):
    done = lantern.execute([ROOT / "scripts/verify", "--random", 2, "--seed", 3, "--device", "cpu"])
    assert "2 of 2 random cases passed" in done.stdout
