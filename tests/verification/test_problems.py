"""Every problem of the verification page, held to its limits."""

import pytest

from lantern_verification import PROBLEMS


def variants():
    for problem in PROBLEMS:
        yield pytest.param(problem, {}, id=problem.name, marks=[pytest.mark.large] if problem.twin else [])
        if problem.twin:
            yield pytest.param(problem, problem.twin, id=f"{problem.name}-twin")


@pytest.mark.parametrize(("problem", "sizes"), list(variants()))
def test_problem(lantern, problem, sizes):
    checks = problem.solve(lantern.run, **sizes).checks
    print(*checks, sep="\n")
    assert any((check.at_most, check.at_least) != (None, None) for check in checks)
    assert [check for check in checks if not check.passed] == []
