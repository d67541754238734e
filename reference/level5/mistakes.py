from grader.author import Mistake, Text

MEAN, DEVIATION = "np.mean(X, axis=0", "np.std(X, axis=0"

MISTAKES = [
    Mistake(
        "no-axis",
        Text(
            "One mean or deviation is taken over the whole table. Each column needs its own.",
            zh="均值或标准差是对整张表算的。每一列都需要有自己的均值和标准差。",
        ),
        {MEAN: "np.mean(X", DEVIATION: "np.std(X"},
        {MEAN: "np.mean(X"},
        {DEVIATION: "np.std(X"},
        near=r"(mean|std)\((?!.*(axis|0\)))",
    ),
    Mistake(
        "wrong-axis",
        Text(
            "The means and deviations are taken along each row. A feature is a column.",
            zh="均值和标准差是按行算的。每个特征对应的是一列。",
        ),
        {MEAN: "np.mean(X, 1, keepdims=True", DEVIATION: "np.std(X, 1, keepdims=True"},
        near=r"axis ?= ?-?1|mean",
    ),
    Mistake(
        "range-scaling",
        Text(
            "The columns are divided by their range. This level asks for the standard deviation.",
            zh="各列除以的是极差。本关要求除以标准差。",
        ),
        {DEVIATION: "np.ptp(X, axis=0) #"},
        {DEVIATION: "np.ptp(X, axis=0) #", MEAN: "np.min(X, axis=0"},
        near="max|ptp",
    ),
    Mistake(
        "variance-scaling",
        Text(
            "The columns are divided by their variance, which is the standard deviation squared.",
            zh="各列除以的是方差，而方差是标准差的平方。",
        ),
        {DEVIATION: "np.var(X, axis=0"},
        near=r"var|\*\*",
    ),
]
