from grader.author import Mistake, Text

WHY = Text("The ratio is upside down.", zh="分子和分母写反了。")
MISTAKES = [Mistake("upside-down", WHY, {"(x @ y) / (x @ x)": "(x @ x) / (x @ y)"}, near="/")]
