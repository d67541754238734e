"""Say each kind of change in words. No message quotes the new text of a line."""

from typing import NamedTuple

from grader.i18n import Phrase, phrase
from grader.repair.messages import Change, Kind


class Description(NamedTuple):
    """A finding's id and message. `title` is for lists, where the id's own name is too general."""

    id: str
    message: Phrase
    title: Phrase | None = None


def describe_change(change: Change) -> Description:
    """Return how the student is told of a change."""
    description = _DESCRIPTIONS[change.kind]
    fields = dict.fromkeys(description.message.fields, change.name)
    return description._replace(message=Phrase(description.message.english, {**fields}))


_DESCRIPTIONS: dict[Kind, Description] = {
    "floor-division": Description(
        "floor-division", phrase("`//` divides and then rounds down, so the fraction is lost.")
    ),
    "caret": Description("caret", phrase("In Python, `^` is not a power.")),
    "misspelled-name": Description(
        "wrong-name",
        phrase("`{name}` on this line is not the name that you mean. Check its spelling.", name=""),
        phrase("A misspelled name"),
    ),
    "global-for-argument": Description(
        "wrong-name",
        phrase(
            "This line reads the top-level variable `{name}`, where it should use an argument.",
            name="",
        ),
        phrase("Uses a top-level variable for an argument"),
    ),
    "typed-size": Description(
        "hard-coded",
        phrase("{name} is typed in, where the size should come from the arguments.", name=""),
        phrase("A typed-in size"),
    ),
    "missing-import": Description(
        "missing-step",
        phrase("This line uses `{name}`, which the file has not imported.", name=""),
        phrase("An import is missing"),
    ),
    "prints-result": Description(
        "returns-none",
        phrase("This line prints the result, where it should return it."),
        phrase("Prints the result, and does not return it"),
    ),
    "missing-return": Description(
        "returns-none",
        phrase("The function works out its result, but does not return it."),
        phrase("The result is not returned"),
    ),
    "return-in-loop": Description(
        "return-in-loop", phrase("This `return` is inside the loop, so the function ends too soon.")
    ),
    "skipped-return": Description(
        "indentation",
        phrase(
            "This `return` is inside the loop, and for some inputs the loop ends "
            "without reaching it."
        ),
        phrase("A `return` in the loop is not reached"),
    ),
    "stops-early": Description(
        "stops-early", phrase("This line leaves the loop before it has finished.")
    ),
    "not-accumulated": Description(
        "not-accumulated",
        phrase("This line replaces the total each time round the loop, where it should add to it."),
    ),
    "other-axis": Description(
        "wrong-axis",
        phrase(
            "This line works along the wrong axis. Axis 0 runs down the rows, and gives one "
            "value for each column."
        ),
    ),
    "no-axis": Description(
        "wrong-axis",
        phrase(
            "This line works on the whole table at once. It needs an axis, to give one value "
            "for each row or column."
        ),
    ),
    "indices-swapped": Description(
        "transposed", phrase("The two indices on this line have changed places.")
    ),
    "range-start": Description(
        "off-by-one",
        phrase("This loop starts at 1, and so misses the first item."),
        phrase("A loop misses the first item"),
    ),
    "range-end": Description(
        "off-by-one",
        phrase("This loop ends one step too early or too late."),
        phrase("A loop ends one step early or late"),
    ),
    "equal-sides": Description(
        "off-by-one",
        phrase("This comparison does the wrong thing when both sides are equal."),
        phrase("A comparison is wrong for equal values"),
    ),
    "one-kind-of-empty": Description(
        "wrong-condition",
        phrase(
            "This test finds only one kind of empty sequence. An empty list is not equal to an "
            "empty tuple."
        ),
        phrase("Tests for only one kind of empty"),
    ),
    "precedence": Description(
        "precedence",
        phrase(
            "This line lacks a pair of parentheses, so Python works it out in another order "
            "than you mean."
        ),
    ),
    "not-squared": Description(
        "not-squared", phrase("This line multiplies by 2, where it should square.")
    ),
    "size-for-rows": Description(
        "row-count", phrase("`.size` counts every element, where the number of rows is meant.")
    ),
    "shared-rows": Description(
        "shared-rows",
        phrase(
            "Multiplying a list repeats one and the same row, so writing to one row writes to all."
        ),
    ),
    "not-copied": Description(
        "not-copied", phrase("This line works on the object itself, where a copy is needed.")
    ),
    "not-called": Description(
        "not-called",
        phrase("This line names a function but never calls it: the parentheses are missing."),
    ),
    "square-brackets": Description(
        "wrong-line",
        phrase(
            "This line has the wrong kind of brackets. Round ones call a function, and square "
            "ones take an item."
        ),
        phrase("The wrong kind of brackets"),
    ),
    "result-dropped": Description(
        "result-dropped",
        phrase(
            "This line works out a new value and throws it away. It does not change the old one."
        ),
    ),
    "assigns-none": Description(
        "returns-none",
        phrase(
            "The method on this line changes its object and gives None, but the line uses that "
            "as a result."
        ),
        phrase("Uses the result of a method that gives None"),
    ),
    "compares": Description(
        "wrong-operator",
        phrase("This line compares with `==`, where it should assign with `=`."),
        phrase("Uses == to assign"),
    ),
    "returns-error": Description(
        "wrong-line",
        phrase("This line returns an error as a value, where it should raise it."),
        phrase("Returns an error, and does not raise it"),
    ),
    "missing-self": Description(
        "wrong-name",
        phrase(
            "`{name}` on this line is a plain variable, where the object's own is needed.", name=""
        ),
        phrase("`self.` is missing"),
    ),
    "starts-at-zero": Description(
        "wrong-line",
        phrase("This largest or smallest value starts at 0, which is wrong for some inputs."),
        phrase("A largest or smallest value starts at 0"),
    ),
    "constant": Description(
        "wrong-line",
        phrase("A number or a text on this line is wrong."),
        phrase("A wrong number or text"),
    ),
    "not-converted": Description(
        "wrong-line",
        phrase("A value on this line has to be converted, to a number or to a text."),
        phrase("A value is not converted"),
    ),
    "item-for-sequence": Description(
        "wrong-line",
        phrase(
            "This line adds a single item to a list or a tuple. `+` can only join two "
            "of the same kind."
        ),
        phrase("Adds an item to a list with +"),
    ),
    "no-first-value": Description(
        "missing-step",
        phrase("This line adds to a variable that has been given no first value before the loop."),
        phrase("A variable has no first value"),
    ),
    "extra-transpose": Description(
        "broadcast",
        phrase(
            "One transpose on this line is too many, so the shapes do not line up or are "
            "broadcast. Print the `.shape` of each part."
        ),
    ),
    "missing-transpose": Description(
        "broadcast",
        phrase(
            "A transpose is missing on this line, so the shapes do not line up or are "
            "broadcast. Print the `.shape` of each part."
        ),
    ),
    "matrix-product": Description(
        "wrong-operator",
        phrase("A `*` on this line is a matrix product, where it should work element by element."),
        phrase("A matrix product for an element-wise one"),
    ),
    "element-product": Description(
        "wrong-operator",
        phrase("A `*` on this line works element by element, where a matrix product is needed."),
        phrase("An element-wise product for a matrix one"),
    ),
    "sign": Description(
        "wrong-operator",
        phrase("A sign on this line is the wrong way round."),
        phrase("A wrong sign"),
    ),
    "divides": Description(
        "wrong-operator", phrase("This line divides, where it should multiply.")
    ),
    "multiplies": Description(
        "wrong-operator", phrase("This line multiplies, where it should divide.")
    ),
    "neighbour-index": Description(
        "wrong-index",
        phrase("This line uses a neighbour of the index, number or variable that it needs."),
    ),
    "test-order": Description(
        "wrong-order",
        phrase(
            "The tests in this condition come in the wrong order. Python makes them from left "
            "to right."
        ),
    ),
    "extra-line": Description(
        "extra-line", phrase("This line spoils a result that is right without it.")
    ),
    "indented-too-far": Description(
        "indentation",
        phrase("This line is indented too far: it belongs after the block above it, not inside."),
    ),
    "indented-too-little": Description(
        "indentation",
        phrase("This line is not indented far enough: it belongs inside the block above it."),
    ),
    "too-late": Description(
        "wrong-order", phrase("This line is in the wrong place: it has to run earlier.")
    ),
    "returned-value": Description(
        "wrong-line",
        phrase("This line returns the wrong value."),
        phrase("The wrong value is returned"),
    ),
    "condition": Description("wrong-condition", phrase("The condition on this line is wrong.")),
    "loop-items": Description(
        "wrong-line",
        phrase("This loop goes over the wrong items."),
        phrase("A loop goes over the wrong items"),
    ),
    "assigned-value": Description(
        "wrong-line",
        phrase("This line gives its variable the wrong value."),
        phrase("A variable gets the wrong value"),
    ),
    "statement": Description("wrong-line", phrase("This line does the wrong thing.")),
    "other-name": Description(
        "wrong-name", phrase("This line uses `{name}`, where it needs another variable.", name="")
    ),
    "off-by-one": Description(
        "off-by-one", phrase("A number or an index on this line is off by one.")
    ),
    "operator": Description("wrong-operator", phrase("An operator on this line is the wrong one.")),
    "missing-at-end": Description(
        "missing-step",
        phrase(
            "The code can get past this line and end with no result. A `return` is missing for "
            "that case."
        ),
        phrase("A last `return` is missing"),
    ),
    "empty-input": Description(
        "missing-step",
        phrase("An empty input goes wrong. That case has to be handled before this line."),
        phrase("An empty input is not handled"),
    ),
    "fails-when-empty": Description(
        "missing-step",
        phrase(
            "This line needs an input that is not empty. The empty case has to be "
            "handled before it."
        ),
        phrase("An empty input is not handled"),
    ),
    "missing-before": Description("missing-step", phrase("A step is missing before this line.")),
    "missing-after": Description("missing-step", phrase("A step is missing after this line.")),
}
