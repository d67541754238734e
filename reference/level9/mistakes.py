from grader.author import Mistake, Text

from ..level2.mistakes import IN_THE_FORMULA

MISTAKES = [
    Mistake(
        "transposed",
        Text(
            "The costs are right, but J is transposed: its rows must follow theta0. By"
            " default np.meshgrid gives the other order.",
            zh="代价的值都对，但 J 被转置了：它的行应当对应 theta0。np.meshgrid"
            " 默认给出的是相反的顺序。",
        ),
        {"return J": "return J.T"},
        near=r"meshgrid|\.T\b|J\[",
    ),
    Mistake(
        "axes-swapped",
        Text(
            "theta0's values are used as slopes, and theta1's as intercepts. Check their order.",
            zh="theta0 的值被当成了斜率，theta1 的值被当成了截距。请检查两者的顺序。",
        ),
        {"[intercept, slope]": "[slope, intercept]"},
        near=r"theta1\[|array|matrix",
    ),
    *(mistake for mistake in IN_THE_FORMULA if mistake.id != "not-summed"),
]
