from grader.author import Mistake, Text

from ..level4.mistakes import MISTAKES as AS_IN_LEVEL_4

FIRST_TWO = "X, theta = X[:, :2], theta[:, :2]"

MISTAKES = [
    Mistake(
        "two-parameters-only",
        Text(
            "Only the first two parameters are used. The code must work for as many as X"
            " has columns.",
            zh="只用到了前两个参数。X 有多少列，代码就要能处理多少个参数。",
        ),
        {"range(parameters)": "range(2)"},
        {"range(parameters)": "range(2)", "np.zeros(theta.shape)": "theta"},
        {"temp = np.matrix": f"{FIRST_TWO}; temp = np.matrix"},
        {"residuals = ": f"{FIRST_TWO}; residuals = "},
        near=r"range\(2\)|\b1\]",
    ),
    *AS_IN_LEVEL_4,
]
