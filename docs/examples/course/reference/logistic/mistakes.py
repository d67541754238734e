from grader.author import Mistake

MISTAKES = [
    Mistake("missing-mean", "The gradient is not averaged over the rows.", {" / len(y)": ""}),
    Mistake("wrong-sign", "Each step goes uphill.", {"self.w -=": "self.w +="}),
]
