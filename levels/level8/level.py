from grader.author import Cases, Chart, Data, Line, Points, Text

from ..regression import line_cost_case, prediction_case

TWO = [1, 2], [300, 500]
SIX = [1, 1.7, 2, 2.5, 3, 3.2], [250, 300, 480, 430, 630, 730]
SIX_PREDICTIONS = Text("predictions, six houses", zh="预测，六套房子")
CHARTS = [
    Chart(
        Text("The houses and the model's line", zh="房价数据与模型的直线"),
        SIX_PREDICTIONS,
        Text("Size (1000 square feet)", zh="面积（千平方英尺）"),
        Text("Price ($1000s)", zh="价格（千美元）"),
        lambda inputs, outputs: Line(inputs["x"], outputs["value"].reshape(6)),
        lambda _inputs, _outputs: Points(*SIX),
    )
]


def cases(data: Data) -> Cases:
    yield prediction_case(Text("predictions, two houses", zh="预测，两套房子"), TWO[0], 130, 100)
    yield prediction_case(Text("a prediction at 1.2", zh="预测，面积 1.2"), [1.2], 200, 100)
    yield prediction_case(SIX_PREDICTIONS, SIX[0], 209, 2.4)
    yield line_cost_case(Text("cost, a poor fit", zh="代价，拟合较差"), *TWO, 130, 100)
    yield line_cost_case(Text("cost, a perfect fit", zh="代价，完全拟合"), *TWO, 200, 100)
    yield line_cost_case(Text("cost, six houses", zh="代价，六套房子"), *SIX, 209, 2.4)
