from grader.author import Mistake, Text

from ..level1.mistakes import MISTAKES as IN_THE_LOADING
from ..level2.mistakes import MISTAKES as IN_THE_COST
from ..level3.mistakes import IN_THE_DESCENT

ONES = 'data.insert(0, "Ones", 1)'

IN_THE_TRAINING = [
    Mistake(
        "other-settings",
        Text(
            "The functions are called with another learning rate or number of steps than the task"
            " gives.",
            zh="调用函数时使用的学习率或迭代次数与任务给定的不同。",
        ),
        {"iters = 1000": "iters = 1500"},
        {"iters = 1000": "iters = 400"},
        {"iters = 1000": "iters = 100"},
        {"alpha = 0.01": "alpha = 0.001"},
        {"alpha = 0.01": "alpha = 0.02"},
        near=r"\b(1500|400|100|0\.001|0\.02)\b",
    ),
    Mistake(
        "missing-ones",
        Text(
            "X has no column of ones, so the line has no intercept.",
            zh="X 没有全 1 列，直线因此没有截距。",
        ),
        {ONES: "pass"},
    ),
    Mistake(
        "ones-not-first",
        Text(
            "The column of ones is not X's first, so the parameters come out in another order.",
            zh="全 1 列不是 X 的第一列，参数的顺序因此不对。",
        ),
        {ONES: 'data.insert(data.shape[1] - 1, "Ones", 1)'},
    ),
    Mistake(
        "results-swapped",
        Text(
            "`g` holds the history, and `cost` holds theta. They are unpacked in the wrong order.",
            zh="`g` 得到的是代价记录，`cost` 得到的是 theta。接收返回值的顺序反了。",
        ),
        {"g, cost = ": "cost, g = "},
        near=r"cost,\s*g\b",
    ),
]
MISTAKES = [*IN_THE_LOADING, *IN_THE_COST, *IN_THE_DESCENT, *IN_THE_TRAINING]
