from grader.author import Mistake

MISTAKES = [Mistake("no-minimum", "The smallest value is not taken off.", {" - min(values)": ""})]
