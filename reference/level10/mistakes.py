from grader.author import Mistake, Text

SCATTER, LINE = "scatter(x, y,", "plot(x, y_,"

MISTAKES = [
    Mistake(
        "axes-swapped",
        Text(
            "x and y have changed places. x goes along the bottom.",
            zh="x 和 y 画反了。x 应当在横轴上。",
        ),
        {SCATTER: "scatter(y, x,"},
        {LINE: "plot(y_, x,"},
        {LINE: "plot(y_, x,", "    plotData(x, y)": "    plotData(y, x)"},
        near=r"\(y_?, ?x",
    ),
    Mistake(
        "line-through-data",
        Text(
            "The line joins the data's own points. It should pass through the predictions.",
            zh="这条线连接的是数据点本身。它应当经过各个预测值。",
        ),
        {LINE: "plot(x, y,"},
        near=r"plot\(",
    ),
]
