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
        "mixed-deviations",
        Text(
            "X is divided by one standard deviation, and the other is returned as sigma. The sample"
            " one (pandas, or ddof=1) and the population one (NumPy) are both right: keep to one.",
            zh="缩放 X 用的是一种标准差，返回的 sigma 却是另一种。样本标准差（pandas，或 ddof=1）"
            "和总体标准差（NumPy）都可以，但要前后一致。",
        ),
        {"/ sigma": "/ (np.std(X, 0) + np.std(X, 0, ddof=1) - sigma)"},
    ),
    Mistake(
        "not-centred",
        Text(
            "X is divided by sigma, but the means are never taken off.",
            zh="X 除以了 sigma，却没有减去均值。",
        ),
        {"(X - mu)": "X"},
    ),
    Mistake(
        "not-scaled",
        Text(
            "X is never divided by sigma, or is returned as it was before that.",
            zh="X 没有除以 sigma，或者返回的是除之前的值。",
        ),
        {" / sigma": ""},
        {"(X - mu) / sigma": "X"},
    ),
    Mistake(
        "measured-after-scaling",
        Text(
            "mu or sigma is measured on X after it has been changed, where it is 0 or 1. Both "
            "describe the X that was given.",
            zh="mu 或 sigma 是在 X 被改动之后才计算的，那时它已是 0 或 1。"
            "两者描述的都应当是传入的 X。",
        ),
        {"return X_norm, mu,": "return X_norm, 0 * mu,"},
        {"mu, sigma\n": "0 * mu, sigma / sigma\n"},
        {"mu, sigma\n": "mu, sigma / sigma\n"},
    ),
    Mistake(
        "not-the-mean",
        Text(
            "The columns are centred on their medians or their sums. This level asks for the mean.",
            zh="各列减去的是中位数或总和。本关要求减去均值。",
        ),
        {MEAN: "np.median(X, axis=0"},
        {MEAN: "np.sum(X, axis=0"},
        near=r"median|sum",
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
