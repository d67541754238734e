from grader.author import Mistake, Text

from ..level4.mistakes import MISTAKES as AS_IN_LEVEL_4

FIRST_TWO = "X, theta = X[:, :2], theta[:, :2]"

SCALING = "(data - data.mean()) / data.std()"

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
    Mistake(
        "scaled-otherwise",
        Text(
            "The data is scaled in another way. All three columns, Price too, are z-scored with "
            "pandas' standard deviation.",
            zh="数据的缩放方式不对。三列（包括 Price）都要用 pandas 的标准差做 z 分数缩放。",
        ),
        {"/ data.std()": "/ (data.max() - data.min())"},
        {"/ data.std()": "/ data.std(ddof=0)"},
        {"/ data.std()": "/ data.var()"},
        {SCALING: "(data - data.min()) / (data.max() - data.min())"},
        {SCALING: f"({SCALING}).assign(Price=data.Price)"},
        near=r"std|max|var",
    ),
    Mistake(
        "not-scaled",
        Text(
            "The data is never scaled, so the descent diverges.",
            zh="数据没有缩放，梯度下降因此发散。",
        ),
        {SCALING: "data"},
    ),
    *AS_IN_LEVEL_4,
]
