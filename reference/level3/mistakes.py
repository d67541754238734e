from grader.author import Mistake, Text

from ..level2.mistakes import MISTAKES as IN_THE_COST

LOOP = "for i in range(iters):"
PRODUCTS = "np.multiply(error, X[:, j])"
SLOPE = f"np.sum({PRODUCTS}) / len(X)"
FRESH_SLOPE = SLOPE.replace("error", "X @ theta.T - y")
STEP = "- alpha * slope"
HISTORY = "cost = np.zeros(iters)"
RECORD = "cost[i] = computeCost(X, y, theta)"
RETURN = "return theta, cost"
UPDATE = r"alpha|\blr\b|rate"
RECORDING = r"(?i)(cost|hist|\bJ)\w*(\[.*\]\s*=|\.append)"

IN_THE_DESCENT = [
    Mistake(
        "sequential-update",
        Text(
            "The parameters are updated one after another, so a later one's slope already uses an"
            " earlier one's new value. Every slope in a step must come from the same theta. Check"
            " too that `theta` and `temp` are not one object.",
            zh="参数是逐个更新的，后一个参数的梯度用到了前一个参数的新值。同一步里所有梯度都必须由同一个"
            " theta 算出。也请确认 `theta` 和 `temp` 不是同一个对象。",
        ),
        {SLOPE: FRESH_SLOPE, "temp[0, j] = ": "temp[0, j] = theta[0, j] = "},
        {SLOPE: FRESH_SLOPE, "temp.copy()": "temp"},
        near=UPDATE,
    ),
    Mistake(
        "wrong-sign",
        Text(
            "Each step goes uphill, so the cost grows. Check the sign of the step, and which way"
            " round the error is taken.",
            zh="每一步都在上坡，代价越来越大。请检查更新的符号，以及误差是谁减谁。",
        ),
        {STEP: "+ alpha * slope"},
        near=rf"\+=?[\s(]*({UPDATE})|[=(]\s*y(\[\w+\])?\s*-",
    ),
    Mistake(
        "missing-mean",
        Text(
            "Each step is m times too long: the slope is summed over the rows but never averaged.",
            zh="每一步都大了 m 倍：梯度对各行求了和，却没有取平均。",
        ),
        {SLOPE: f"np.sum({PRODUCTS})"},
        near=UPDATE,
    ),
    Mistake(
        "step-scaled",
        Text(
            "Each step is half or twice as long as it should be. The 2 from differentiating the"
            " square cancels the 2 in the cost, so neither appears in the update.",
            zh="每一步的长度是正确值的一半或两倍。平方求导产生的 2 与代价中的 2 恰好抵消，"
            "更新公式里不应再有 2。",
        ),
        {STEP: f"{STEP} / 2"},
        {STEP: f"{STEP} * 2"},
        near=r"2\s*\*|[*/]\s*2\b|\.5",
    ),
    Mistake(
        "missing-feature-factor",
        Text(
            "Every parameter moves by the mean error. In parameter j's slope, each row's error is"
            " weighted by that row's feature j.",
            zh="每个参数都按平均误差移动。参数 j 的梯度中，每行的误差都要乘以该行的第 j 个特征。",
        ),
        {PRODUCTS: "error"},
        near="sum|mean",
    ),
    Mistake(
        "gradient-collapsed",
        Text(
            "All the parameters move by one and the same number. Each needs its own slope, from"
            " its own column of X: sum over the rows only.",
            zh="所有参数都移动了同一个数。每个参数都需要由 X 中对应的那一列算出自己的梯度："
            "只对行求和。",
        ),
        {PRODUCTS: "np.multiply(error, X)"},
        {PRODUCTS: "np.multiply(error, X[:, 1])"},
        {SLOPE: "np.mean(np.multiply(error, X))"},
        near="sum|mean",
    ),
    Mistake(
        "stale-error",
        Text(
            "The error is worked out once, from the starting theta, and every step reuses it. It "
            "changes whenever theta does.",
            zh="误差只用初始 theta 算了一次，之后每一步都在重复使用。theta 每变"
            "一次，误差都要重算。",
        ),
        {"error = X @ theta.T - y": "error = X @ theta.T - y if i == 0 else error"},
    ),
    Mistake(
        "theta-never-moves",
        Text(
            "theta comes back as it went in. The new values are never stored in it.",
            zh="返回的 theta 与传入时一样。新的值从未存回 theta。",
        ),
        {"theta = temp.copy()": "pass"},
    ),
    Mistake(
        "step-not-from-theta",
        Text(
            "The new value does not start from theta's own. Each is the old one less a step.",
            zh="新值不是从 theta 原来的值算起的。每个新值都应当是旧值减去一步。",
        ),
        {"= theta[0, j] -": "= temp[0, j] -"},
        {"= theta[0, j] -": "= -"},
        {"= theta[0, j] -": "= "},
        near=r"temp\[.*\]\s*-?=",
    ),
    Mistake(
        "error-squared",
        Text(
            "The slope is made from the squared errors. Differentiating takes the square off, and"
            " leaves the errors themselves.",
            zh="梯度用的是误差的平方。求导之后平方就消失了，剩下的是误差本身。",
        ),
        {PRODUCTS: "np.multiply(np.square(error), X[:, j])"},
        near=r"\*\*|power|square",
    ),
    Mistake(
        "cost-as-slope",
        Text(
            "Each step uses the cost itself, where it needs the cost's slope. The cost is one"
            " number. Each parameter has its own slope, from the errors and its column of X.",
            zh="每一步用的是代价本身，而需要的是代价的梯度。代价只是一个数；"
            "每个参数都有自己的梯度，由误差和 X 中对应的那一列算出。",
        ),
        {SLOPE: "np.sum(np.square(error)) / (2 * len(X))"},
        {SLOPE: "np.sum(np.square(error)) / len(X)"},
        {SLOPE: "np.sum(np.square(error)) / (2 * len(X) ** 2)"},
        near=UPDATE,
    ),
    Mistake(
        "target-not-subtracted",
        Text(
            "The slope is made from the predictions. It needs the errors: each prediction less "
            "its y.",
            zh="梯度用的是预测值。它需要的是误差：每个预测值减去对应的 y。",
        ),
        {PRODUCTS: "np.multiply(error + y, X[:, j])"},
    ),
    Mistake(
        "missing-alpha",
        Text(
            "The step is the whole slope. It is never scaled by the learning rate.",
            zh="步长等于整个梯度，没有乘以学习率。",
        ),
        {STEP: "- slope"},
    ),
    Mistake(
        "divides-by-columns",
        Text(
            "The slope is divided by the number of columns, or of parameters. m is the number of "
            "rows.",
            zh="梯度除以的是列数或参数个数。m 是行数。",
        ),
        {SLOPE: f"np.sum({PRODUCTS}) / parameters"},
        near=r"/\s*(parameters|n\b|X\.shape\[1|len\(theta)",
    ),
    Mistake(
        "averaged-twice",
        Text(
            "The slope is divided by the number of rows twice. A mean has already done that once.",
            zh="梯度被样本数除了两次。取平均值时已经除过一次了。",
        ),
        {SLOPE: f"{SLOPE} / len(X)"},
        near=r"mean",
    ),
    Mistake(
        "history-never-changes",
        Text(
            "theta is right, but every entry of the history is the starting theta's cost. Record "
            "the cost of the theta that has just moved.",
            zh="theta 是对的，但代价记录的每一项都是初始 theta 的代价。请记录刚"
            "更新过的 theta 的代价。",
        ),
        {RECORD: "cost[i] = cost[0] if i else np.mean(np.square(error)) / 2"},
        near=RECORDING,
    ),
    Mistake(
        "iterations-off-by-one",
        Text(
            "The loop takes one step too many or too few. It must take exactly `iters`.",
            zh="循环多走或少走了一步。应当恰好走 `iters` 步。",
        ),
        {LOOP: "for i in range(iters - 1):"},
        {HISTORY: f"iters += 1; {HISTORY}"},
        near=r"(range|while).*iter",
    ),
    Mistake(
        "return-in-loop",
        Text(
            "The function returns after its first step. Check how far `return` is indented.",
            zh="函数走完第一步就返回了。请检查 `return` 的缩进。",
        ),
        {RETURN: f"    {RETURN}"},
        near=r"\breturn\b",
    ),
    Mistake(
        "ignores-arguments",
        Text(
            "The result does not depend on one of the arguments. The learning rate, the number of"
            " steps, the starting theta and the number of rows must all come from the call.",
            zh="结果与某个参数无关。学习率、迭代次数、初始 theta"
            " 和样本数都必须取自调用时传入的参数。",
        ),
        {STEP: "- 0.01 * slope"},
        {HISTORY: f"iters = 1000; {HISTORY}"},
        {HISTORY: f"iters = 1500; {HISTORY}"},
        {HISTORY: f"alpha, iters = 0.01, 1000; {HISTORY}"},
        {HISTORY: f"theta = theta * 0; {HISTORY}"},
        {SLOPE: f"np.sum({PRODUCTS}) / 97"},
        near=r"0\.01\b|\b(1000|1500|97)\b|theta\s*=.*(zeros|\b0\b)",
    ),
    Mistake(
        "integer-accumulator",
        Text(
            "Fractions are being cut off: a result is stored in an array of integers. Create every"
            " array that you fill in with floats.",
            zh="小数部分被截掉了：有结果被存进了整数数组。请把要填写的数组都建成浮点型。",
        ),
        {"np.zeros(theta.shape)": "np.zeros(theta.shape, int)"},
        {HISTORY: "cost = np.zeros(iters, int)"},
        {SLOPE: f"np.trunc(np.sum({PRODUCTS})) / len(X)"},
        {SLOPE: f"np.trunc({SLOPE})"},
        {SLOPE: f"[s := 0, [s := int(s + p) for p in {PRODUCTS}.flat]][1][-1] / len(X)"},
        near=r"\bint|\[0, ?0\]|\[0\] ?\*|arange",
    ),
    Mistake(
        "history-before-update",
        Text(
            "theta is right, but the history is one step behind: `cost[i]` is the cost before"
            " step i. Record it after theta has moved.",
            zh="theta 是对的，但代价记录慢了一步：`cost[i]` 是第 i 步之前的代价。请在 theta"
            " 更新之后再记录。",
        ),
        {RECORD: "cost[i] = np.mean(np.square(error)) / 2"},
        near=RECORDING,
    ),
    Mistake(
        "history-starts-early",
        Text(
            "theta is right, but the history begins with the cost before any step, so it has one"
            " entry too many. `cost[i]` is the cost after step i.",
            zh="theta 是对的，但代价记录以迭代开始前的代价开头，因此多了一项。"
            "`cost[i]` 应当是第 i 步之后的代价。",
        ),
        {
            HISTORY: f"first = computeCost(X, y, theta); {HISTORY}",
            RETURN: "return theta, np.r_[first, cost]",
        },
        near=r"^ {1,4}\S.*(=\s*\[|append\(|\[0\]\s*=).*(?i:cost)",
    ),
    Mistake(
        "history-not-filled",
        Text(
            "The history is returned without its costs. Record one in every pass of the loop.",
            zh="返回的代价记录没有填入代价。循环的每一轮都要记录一次。",
        ),
        {RECORD: "pass"},
        {RECORD: "cost = []"},
        {f"    {RECORD}": RECORD},
        {RECORD: "cost[0] = computeCost(X, y, theta)"},
        near=RECORDING,
    ),
    Mistake(
        "history-missing",
        Text(
            "The whole history of the cost is not returned. Record the cost inside the loop, after"
            " every step, and return all of them together with theta.",
            zh="没有返回完整的代价记录。请在循环内每一步之后记录代价，并把它们和 theta 一起返回。",
        ),
        {RETURN: "return theta"},
        {RETURN: "return theta, cost[-1]"},
        near=r"\breturn\b([^,]*$|.*-1)",
    ),
    Mistake(
        "results-swapped",
        Text(
            "The two results are right, but they are returned in the wrong order.",
            zh="两个结果都对，但返回的顺序反了。",
        ),
        {RETURN: "return cost, theta"},
        near=r"\breturn\b",
    ),
]
# A cost of several numbers cannot be stored in the history, so here it is an exception.
SEVERAL_NUMBERS = ("not-summed", "bare-feature")
MISTAKES = [*IN_THE_DESCENT, *(one for one in IN_THE_COST if one.id not in SEVERAL_NUMBERS)]
