from grader.author import plot, program


def cases(data):
    yield plot("a figure", "draw([1, 2, 4])")
    yield program("a greeting", stdin="you")
