from grader.author import Mistake, Text

from ..level2.mistakes import IN_THE_FORMULA

MODEL = "w * x + b"

MISTAKES = [
    Mistake(
        "missing-intercept",
        Text(
            "Every prediction is off by b, which is never added.",
            zh="每个预测值都差了 b：没有加上它。",
        ),
        {MODEL: "w * x"},
    ),
    Mistake(
        "parameters-swapped",
        Text(
            "w and b have changed places. w is the slope, and b is the value at zero.",
            zh="w 和 b 用反了。w 是斜率，b 是 x 为零时的值。",
        ),
        {MODEL: "b * x + w"},
    ),
    Mistake(
        "intercept-scaled",
        Text(
            "b is multiplied by w too. It is added after x has been scaled.",
            zh="b 也被乘上了 w。它应当在 x 乘以 w 之后再加上。",
        ),
        {MODEL: "w * (x + b)"},
        near=r"\+\s*b\s*\)",
    ),
    Mistake(
        "one-row-only",
        Text(
            "There is one prediction, where each x needs its own.",
            zh="只有一个预测值，而每个 x 都需要自己的预测值。",
        ),
        {MODEL: "w * x[-1] + b"},
        {MODEL: "w * x[0] + b"},
    ),
    *IN_THE_FORMULA,
]
