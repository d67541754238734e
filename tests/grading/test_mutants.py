"""No mutation of a reference solution that changes its values passes."""

import random
import warnings

import numpy as np
import pytest

from grader.authoring.mutants import mutants
from grader.submission.reading import Submission
from grader.submission.source import Source

from ..support import slow, solution


def values(code):
    """Both functions' results on inputs of our own, computed without the grader."""
    rng, scope, results = np.random.default_rng(5), {"__name__": "mutant"}, []
    X = np.matrix(np.c_[np.ones(7), rng.normal(size=7)])
    y, theta = np.matrix(rng.normal(size=(7, 1))), np.matrix(rng.normal(size=2))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            exec(code, scope)
            results.append(scope["computeCost"](X, y, theta))
            if "gradientDescent" in scope:
                results += scope["gradientDescent"](X, y, theta, 0.1, 5)
            return np.hstack([np.ravel(result) for result in results]).astype(float)
        except Exception:
            return np.array([])


@pytest.mark.parametrize("level", [2, 3, 4])
@slow
def test_no_mutant_with_other_values_passes(grader, level):
    def passes(code):
        prepared = grader.prepare(grader.course.level(str(level)))
        return grader.grade_submission(
            prepared, Submission([Source("a.py", code)]), with_diagnosis=False
        ).passed

    rng, right = random.Random(level), values(solution(level))
    single = [mutant.code for mutant in mutants(solution(level))]
    double = [rng.choice(list(mutants(code))).code for code in rng.sample(single, 10)]
    changed = [
        code
        for code in single + double
        if values(code).shape != right.shape or not np.allclose(values(code), right, 1e-9, 0)
    ]
    assert len(changed) > 20
    assert [code for code in changed if passes(code)] == []
