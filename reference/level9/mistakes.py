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
    Mistake(
        "indices-as-values",
        Text(
            "The cost is taken at (i, j) themselves. They only say which values to take from theta0"
            " and theta1.",
            zh="代价是在 (i, j) 本身处计算的。它们只是下标，应当用来从 theta0 和 theta1 中取值。",
        ),
        {"[intercept, slope]": "[i, j]"},
        near=r"\[\[?i, ?j\]\]?\)|\[\[i\], ?\[j\]\]",
    ),
    Mistake(
        "square-grid",
        Text(
            "Both loops run over as many values as theta0 has. theta1 may have more, or fewer.",
            zh="两层循环都按 theta0 的长度进行。theta1 的长度可能与它不同。",
        ),
        {"enumerate(theta1)": "((j, theta1[j]) for j in range(len(theta0)))"},
        near="for j",
    ),
    *(mistake for mistake in IN_THE_FORMULA if mistake.id != "not-summed"),
]
