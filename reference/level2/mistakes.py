from grader.author import Mistake, Text

DIVISION = " / (2 * len(y))"
SQUARES = "np.sum(np.square(residuals))"
BARE_SQUARES = "np.square(theta[0, 0] + theta[0, 1] * X - y)"

IN_THE_FORMULA = [
    Mistake(
        "missing-half",
        Text(
            "The cost is twice what it should be: this is the mean squared error, and J is half"
            " of that. Look at what you divide by.",
            zh="代价是正确值的两倍：你算的是均方误差，而 J 是它的一半。请检查除数。",
        ),
        {DIVISION: " / len(y)"},
        near="/|mean",
    ),
    Mistake(
        "missing-mean",
        Text(
            "The cost is m times too large: the squared errors are not divided by the number"
            " of rows. Look at what you divide by.",
            zh="代价大了 m 倍：误差平方求了和，却没有对样本数取平均。请检查除数。",
        ),
        {DIVISION: " / 2"},
        {DIVISION: ""},
        near=r"/|\.5|sum",
    ),
    Mistake(
        "precedence",
        Text(
            "The sum is multiplied by the number of rows, not divided by it. Python works through"
            " `/` and `*` from left to right, so check your parentheses.",
            zh="求和结果乘以了样本数，而不是除以它。Python 从左到右计算 `/` 和 `*`，请检查括号。",
        ),
        {DIVISION: " / 2 * len(y)"},
        near="/",
    ),
    Mistake(
        "not-squared",
        Text(
            "The errors are added up without being squared. Each row's error is squared first.",
            zh="误差没有平方就相加了。每一行的误差都要先平方。",
        ),
        {SQUARES: "np.sum(residuals)"},
        {SQUARES: "np.sum(-residuals)"},
        {SQUARES: "np.sum(np.abs(residuals))"},
        near=r"sum|mean|\+=",
    ),
    Mistake(
        "square-of-sum",
        Text(
            "The errors are added up and then squared, so they cancel each other out. Check the"
            " order of those two steps.",
            zh="误差先求和再平方，正负误差互相抵消了。请检查这两步的顺序。",
        ),
        {SQUARES: "np.sum(residuals) ** 2"},
        near=r"\*\*|power|square",
    ),
    Mistake(
        "not-summed",
        Text(
            "The result has a value for each row. The cost is one number for all the"
            " rows together.",
            zh="结果是每行一个值。代价应当是所有行合起来的一个数。",
        ),
        {SQUARES: "np.square(residuals)"},
        near="/",
    ),
    Mistake(
        "difference-of-squares",
        Text(
            "The prediction and y are each squared, and then subtracted. Subtract first.",
            zh="预测值和 y 先各自平方再相减了。应当先相减。",
        ),
        {SQUARES: "np.sum(np.square(residuals + y) - np.square(y))"},
        near=r"\*\*|power|square",
    ),
    Mistake(
        "target-not-subtracted",
        Text(
            "An error is the prediction less y. Here y is added, or left out.",
            zh="误差是预测值减去 y。这里把 y 加上了，或者漏掉了。",
        ),
        {SQUARES: "np.sum(np.square(residuals + 2 * y))"},
        {SQUARES: "np.sum(np.square(residuals + y))"},
        near=r"\+\s*y\b",
    ),
    Mistake(
        "averaged-twice",
        Text(
            "The sum is divided by the number of rows twice. A mean has already done that once.",
            zh="求和结果被样本数除了两次。取平均值时已经除过一次了。",
        ),
        {DIVISION: " / (2 * len(y) ** 2)"},
        near=r"mean",
    ),
    Mistake(
        "row-count-off",
        Text(
            "The sum is divided by one row too few or too many. m is the number of rows.",
            zh="除数所用的样本数多了或少了一个。m 就是行数。",
        ),
        {DIVISION: " / (2 * (len(y) - 1))"},
        {DIVISION: " / (2 * (len(y) + 1))"},
        near=r"[-+]\s*1\b",
    ),
    Mistake(
        "square-root",
        Text(
            "A square root is taken, as np.linalg.norm does. The cost keeps the squares as they "
            "are.",
            zh="这里开了平方根（np.linalg.norm 也会开方）。代价直接使用平方和。",
        ),
        {SQUARES: f"np.sqrt({SQUARES})"},
        {SQUARES + DIVISION: f"np.sqrt({SQUARES}{DIVISION})"},
        {SQUARES + DIVISION: f"np.sqrt({SQUARES} / len(y))"},
        near=r"sqrt|norm",
    ),
    Mistake(
        "one-row-only",
        Text(
            "Only one row's error counts. Add up the errors of all the rows.",
            zh="只有一行的误差被算进去了。要把所有行的误差加起来。",
        ),
        {SQUARES: "np.sum(np.square(residuals[-1]))"},
        {SQUARES: "np.sum(np.square(residuals[0]))"},
    ),
]
WITH_A_TABLE = [
    Mistake(
        "divides-by-columns",
        Text(
            "The sum is divided by the number of columns, or of parameters. m is the number of "
            "rows.",
            zh="除数用的是列数或参数个数。m 是行数。",
        ),
        {DIVISION: " / (2 * X.shape[1])"},
        near=r"shape\[1\]|len\(theta|theta\.s",
    ),
    Mistake(
        "missing-intercept",
        Text(
            "The predictions leave out the first parameter, which goes with the column of ones.",
            zh="预测值漏掉了第一个参数，也就是与全 1 列对应的那个。",
        ),
        {SQUARES: "np.sum(np.square(residuals - theta[0, 0]))"},
    ),
    Mistake(
        "bare-feature",
        Text(
            "X is used as if it held only the feature. It is a table whose first column is the"
            " column of ones, so each of its rows has one number for each parameter.",
            zh="这里把 X 当成了只含特征的一列数。X 是一张表，第一列全为 1，"
            "所以它的每一行都为每个参数各提供一个数。",
        ),
        {SQUARES: f"np.sum({BARE_SQUARES})"},
        {SQUARES: f"np.sum({BARE_SQUARES}, axis=0)"},
        near=r"theta\w*(\[[^]]*1\]|1)\s*\*|\*\s*theta",
    ),
]
MISTAKES = [
    *WITH_A_TABLE,
    *IN_THE_FORMULA,
    Mistake(
        "hard-coded",
        Text(
            "The cost is right only for the course's number of rows. Take that number from the"
            " arguments.",
            zh="只有样本数恰好等于课程数据的行数时，代价才正确。请从参数中取得样本数。",
        ),
        {DIVISION: " / (2 * 97)"},
        near=r"\b(97|194)\b",
    ),
]
