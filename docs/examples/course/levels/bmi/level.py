from grader.author import program

MODULE = "bmi"


def cases(data):
    yield program("input 1", stdin='70 1.75\n')
