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
    *IN_THE_FORMULA,
]
