from grader.author import Mistake, Text

DIVISION = " / (2 * len(y))"
SQUARES = "np.sum(np.square(residuals))"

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
]
MISTAKES = [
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
