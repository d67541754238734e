"""The pictures that the regression levels' reports share."""

import numpy as np

from grader.author import Chart, Contours, Inputs, Line, Outputs, Points, Text
from grader.values import Floats

POPULATION = Text("Population (10,000s)", zh="人口（万）")
PROFIT = Text("Profit ($10,000s)", zh="利润（万美元）")


def given_rows(inputs: Inputs, outputs: Outputs) -> Floats:
    """The rows that a function was given, or that a script loaded."""
    return np.column_stack([inputs["X"][:, 1], inputs["y"]]) if inputs else outputs["data"][:, :2]


def fitted_line(case: str, theta: str) -> Chart:
    def line(inputs: Inputs, outputs: Outputs) -> Line:
        x = given_rows(inputs, outputs)[:, 0]
        ends = np.array([x.min(), x.max()])
        intercept, slope = outputs[theta].reshape(2)
        return Line(ends, intercept + slope * ends)

    title = Text("The data and the fitted line", zh="数据与拟合直线")
    return Chart(title, case, POPULATION, PROFIT, line, lambda i, o: Points(*given_rows(i, o).T))


def cost_history(case: str) -> Chart:
    def history(_inputs: Inputs, outputs: Outputs) -> Line:
        (steps,) = outputs["cost"].shape
        return Line(np.arange(1, steps + 1), outputs["cost"])

    title = Text("The cost by iteration", zh="代价随迭代的变化")
    return Chart(title, case, Text("Iteration", zh="迭代次数"), Text("Cost", zh="代价"), history)


def result_on_contours(case: str, theta: str) -> Chart:
    def contours(inputs: Inputs, outputs: Outputs) -> Contours:
        x, y = given_rows(inputs, outputs).T
        intercepts, slopes = np.linspace([-7, -1.5], [7, 1.5], 60).T + outputs[theta][:, None]
        errors = slopes[:, None] * x - y  # An intercept moves their mean, and not their variance.
        squares = (intercepts[:, None] + errors.mean(axis=1)) ** 2 + errors.var(axis=1)
        return Contours(intercepts, slopes, squares / 2)

    title = Text("Where the descent ends, on the cost's contours", zh="下降的终点与代价等高线")
    return Chart(title, case, "θ0", "θ1", lambda _i, o: Points(*o[theta].reshape(2, 1)), contours)


def descent_charts(case: str, theta: str) -> list[Chart]:
    return [fitted_line(case, theta), cost_history(case), result_on_contours(case, theta)]
