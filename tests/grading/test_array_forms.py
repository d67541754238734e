"""Each rule for choosing the form to report on decides a case that the others would not."""

import pytest

from grader.grading import detect_array_form

from ..corpus import fill, function, script

IN_THE_STUBS_FORM = "isinstance(X, np.matrix) and theta.shape == (1, 2)"
RIGHT = "np.mean((np.asarray(X) @ np.ravel(theta) - np.ravel(y)) ** 2) / 2"


def cost(in_the_stubs_form, in_one_dimension):
    """In each later form it fails at once, and about shapes."""
    body = [
        f"if {IN_THE_STUBS_FORM}: {in_the_stubs_form}",
        f"if np.ndim(y) == 1: {in_one_dimension}",
    ]
    return script(function("computeCost(X, y, theta)", "if y.ndim > 1 < len(theta): y[99]", *body))


ONE_OUTPUT_RIGHT = script(
    function(
        "gradientDescent(X, y, theta, alpha, iters)",
        "if np.ndim(y) > 1: return np.ones(2), np.ones(iters)",
        "for _ in range(iters): theta = theta - alpha * (X @ theta - y) @ X / len(y)",
        "return theta, np.ones(iters)",
    )
)
# Each rule, with a level, an answer, and the form that only this rule picks.
EXAMPLES = {
    "passes more cases": (2, cost("return 7", "return 1.75"), 1),
    "runs until it is stopped": (2, cost("return 7", "[0 for _ in iter(int, 1) if _]"), 1),
    "gets more outputs right": (3, ONE_OUTPUT_RIGHT, 1),
    "shows a known mistake": (2, cost("return 7", f"return 2 * {RIGHT}"), 1),
    "is the stub's, in a file made from it": (2, fill(2, "cost = 7 / (y.ndim == 1)"), 0),
    "gives more outputs of the right shape": (2, cost("return [7, 7]", "return 7"), 1),
    "raises fewer errors about shapes": (2, cost("pass", "1 / 0") + "    y[99]\n", 1),
    "raises fewer errors": (2, cost("1 / 0", "return 'seven'"), 1),
    "raises on a later line": (2, cost("1 / 0", "1 / 0") + "    y[99]\n", 1),
}


@pytest.mark.parametrize("rule", detect_array_form.RULES)
def test_each_rule_decides_a_case_that_the_others_would_not(grade, monkeypatch, rule):
    (level, source, form), furthest, seen = EXAMPLES[rule], detect_array_form.best_failed_form, []
    monkeypatch.setattr(
        detect_array_form, "best_failed_form", lambda t: seen.append(t) or furthest(t)
    )
    grade(level, source, seconds=1)
    assert furthest(seen[0]).form == form
    monkeypatch.setattr(
        detect_array_form, "RULES", {k: v for k, v in detect_array_form.RULES.items() if k != rule}
    )
    assert furthest(seen[0]).form != form
