"""The small mistakes that any level's answers may have, and the edits that would fix them."""

from typing import NamedTuple

from grader.i18n import Phrase, phrase

# A name or a number, with any attributes, calls and subscripts after it.
_TERM = r"[\w.]+(?:\([^()]*\)|\[[^\[\]]*\]|\.\w+)*"
# What comes just before the number of an axis.
_AXIS = r"(axis ?= ?|\.(?:mean|std|sum|var|max|min)\()"


class SmallMistake(NamedTuple):
    """A mistake within one line, with the id and the message of its finding.

    `fixes` maps each regular expression for the mistake to its replacement, as in `re.sub`.
    """

    id: str
    message: Phrase
    fixes: dict[str, str]


# They are tried in this order, so those that explain the most come first.
SMALL_MISTAKES = [
    SmallMistake(
        id="floor-division",
        message=phrase("`//` divides and then rounds down, so the fraction is lost."),
        fixes={r"//": "/"},
    ),
    SmallMistake(
        id="caret",
        message=phrase("In Python, `^` is not a power."),
        fixes={r"\^": "**"},
    ),
    SmallMistake(
        id="returns-none",
        message=phrase("This line prints the result, where it should return it."),
        fixes={r"print\(([^,]*)\)$": r"return \1"},
    ),
    SmallMistake(
        id="return-in-loop",
        message=phrase("This `return` is indented too far, so the function ends too soon."),
        fixes={r"^(\s+)(?: {4}|\t)return\b": r"\1return"},
    ),
    SmallMistake(
        id="stops-early",
        message=phrase("This line leaves the loop before it has finished."),
        fixes={r"\bbreak$": "pass"},
    ),
    SmallMistake(
        id="not-accumulated",
        message=phrase(
            "This line replaces the total each time round the loop, where it should add to it."
        ),
        fixes={r"^(\s+\w+) = (?=.*\[)": r"\1 += "},
    ),
    SmallMistake(
        id="wrong-axis",
        message=phrase(
            "This line works along the wrong axis. Axis 0 runs down the rows, and gives one value "
            "for each column."
        ),
        fixes={
            rf"{_AXIS}-?1\b": r"\g<1>0",
            rf"{_AXIS}0\b": r"\g<1>1",
        },
    ),
    SmallMistake(
        id="wrong-axis",
        message=phrase(
            "This line works on the whole table at once. It needs an axis, to give one value for "
            "each column."
        ),
        fixes={
            r"\b(mean|std|sum)\(([^(),]+)\)": r"\1(\2, axis=0)",
            r"\.(mean|std|sum)\(\)": r".\1(axis=0)",
        },
    ),
    SmallMistake(
        id="transposed",
        message=phrase("The two indices on this line have changed places."),
        fixes={
            r"\[([a-z]\w*), ?([a-z]\w*)\]": r"[\2, \1]",
            r"\[([a-z]\w*)\]\[([a-z]\w*)\]": r"[\2][\1]",
        },
    ),
    SmallMistake(
        id="off-by-one",
        message=phrase("This loop starts at 1, and so misses the first item."),
        fixes={r"range\(1, ?": "range("},
    ),
    SmallMistake(
        id="off-by-one",
        message=phrase("This loop ends one step too early or too late."),
        fixes={r"(range\(.*?) ?[-+] ?1\)": r"\1)"},
    ),
    SmallMistake(
        id="off-by-one",
        message=phrase("This comparison does the wrong thing when both sides are equal."),
        fixes={
            r"(?<![<>-])([<>])(?![<>=])": r"\1=",
            r"([<>])=": r"\1",
        },
    ),
    SmallMistake(
        id="precedence",
        message=phrase(
            "This line lacks a pair of parentheses, so Python works it out in another order than "
            "you mean."
        ),
        fixes={
            rf"/ ?({_TERM} ?\* ?{_TERM})": r"/ (\1)",
            rf"(?<![\w.])((?:{_TERM} ?[-+*@] ?)*{_TERM} ?[-+] ?{_TERM})(?= ?[*/])": r"(\1)",
        },
    ),
    SmallMistake(
        id="not-squared",
        message=phrase("This line multiplies by 2, where it should square."),
        fixes={r"(?<=[)\w\]]) ?(?<!\*)\* ?2\b(?![.\d])": " ** 2"},
    ),
    SmallMistake(
        id="row-count",
        message=phrase("`.size` counts every element, where the number of rows is meant."),
        fixes={r"\b(\w+)\.size\b": r"len(\1)"},
    ),
    SmallMistake(
        id="shared-rows",
        message=phrase(
            "Multiplying a list repeats one and the same row, so writing to one row writes to all."
        ),
        fixes={r"\[(\[.*\] ?\* ?.+)\] ?\* ?(.+)$": r"[\1 for _ in range(\2)]"},
    ),
    SmallMistake(
        id="not-copied",
        message=phrase("This line gives the same object a second name, where a copy is needed."),
        fixes={r"^(\s*\w+ = [a-zA-Z]\w*)$": r"\1.copy()"},
    ),
    SmallMistake(
        id="not-called",
        message=phrase(
            "This line names a function but never calls it: the parentheses are missing."
        ),
        fixes={
            r"^(\s*[\w.]+\.\w+)$": r"\1()",
            r"\.(sum|mean|std|copy)\b(?!\()": r".\1()",
        },
    ),
    SmallMistake(
        id="result-dropped",
        message=phrase(
            "This line works out a new value and throws it away. It does not change the old one."
        ),
        fixes={r"^(\s*)(\w+)(\.\w+\(.*\))$": r"\1\2 = \2\3"},
    ),
    SmallMistake(
        id="broadcast",
        message=phrase(
            "One transpose on this line is too many, so the shapes do not line up or are "
            "broadcast. Print the `.shape` of each part."
        ),
        fixes={r"\.T\b": ""},
    ),
    SmallMistake(
        id="wrong-operator",
        message=phrase(
            "A `*` on this line is a matrix product, where it should work element by element."
        ),
        fixes={rf"({_TERM}) ?\* ?({_TERM})": r"np.multiply(\1, \2)"},
    ),
    SmallMistake(
        id="wrong-operator",
        message=phrase(
            "A `*` on this line works element by element, where a matrix product is needed."
        ),
        fixes={r"(?<!\*)\*(?![*=])": "@"},
    ),
    SmallMistake(
        id="wrong-operator",
        message=phrase("A sign on this line is the wrong way round."),
        fixes={
            r"(?<![eE])\+": "-",
            r"(?<![eE])-(?!>)": "+",
        },
    ),
    SmallMistake(
        id="wrong-operator",
        message=phrase("This line divides, where it should multiply."),
        fixes={r"(?<!/)/(?!/)": "*"},
    ),
    SmallMistake(
        id="wrong-index",
        message=phrase(
            "This line uses a neighbour of the index, number or variable that it needs."
        ),
        fixes={
            r"(?<=[\[, ])i(?=[\],])": "j",
            r"(?<=[\[, ])j(?=[\],])": "i",
            r"(?<=[a-z])0\b|\b0(?=[^][.]*\])": "1",
            r"(?<=[a-z])1\b|\b1(?=[^][.]*\])": "0",
        },
    ),
]
