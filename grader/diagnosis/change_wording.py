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
            "This line reads the top-level variable `{name}`, but it should use an argument.",
            name="",
        ),
        phrase("Uses a top-level variable instead of an argument"),
    ),
    "typed-size": Description(
        "hard-coded",
        phrase("The size {name} is typed in. It should come from the arguments.", name=""),
        phrase("A typed-in size"),
    ),
    "missing-import": Description(
        "missing-step",
        phrase("This line uses `{name}`, which the file has not imported.", name=""),
        phrase("An import is missing"),
    ),
    "prints-result": Description(
        "returns-none",
        phrase("This line prints the result, but it should return it."),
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
        phrase(
            "This line replaces the total on each pass of the loop, but it should add to the total."
        ),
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
        "transposed", phrase("The two indices on this line are swapped.")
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
        phrase("Tests for only one kind of empty sequence"),
    ),
    "precedence": Description(
        "precedence",
        phrase(
            "A pair of parentheses is missing on this line, so Python computes it in the wrong "
            "order."
        ),
    ),
    "not-squared": Description(
        "not-squared", phrase("This line multiplies by 2, but it should square.")
    ),
    "size-for-rows": Description(
        "row-count", phrase("`.size` counts every element, but this line needs the number of rows.")
    ),
    "shared-rows": Description(
        "shared-rows",
        phrase(
            "Multiplying a list does not copy its rows. They are all the same row, so changing "
            "one changes them all."
        ),
    ),
    "not-copied": Description(
        "not-copied", phrase("This line uses the object itself, but it needs a copy.")
    ),
    "not-called": Description(
        "not-called",
        phrase("This line names a function but never calls it: the parentheses are missing."),
    ),
    "square-brackets": Description(
        "wrong-line",
        phrase(
            "This line has the wrong kind of brackets. Use `()` to call a function, and `[]` to "
            "get an item."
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
            "The method on this line changes its object and returns None. The line uses that None "
            "as a result."
        ),
        phrase("Uses the result of a method that gives None"),
    ),
    "compares": Description(
        "wrong-operator",
        phrase("This line compares with `==`, but it should assign with `=`."),
        phrase("Uses == to assign"),
    ),
    "returns-error": Description(
        "wrong-line",
        phrase("This line returns an error, but it should raise it."),
        phrase("Returns an error, and does not raise it"),
    ),
    "missing-self": Description(
        "wrong-name",
        phrase(
            "`{name}` on this line is a local or global variable. The object's own attribute is "
            "needed here.",
            name="",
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
            "This line adds a single item to a list or a tuple. `+` joins a list only to a list, "
            "and a tuple only to a tuple."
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
            "This line has one transpose too many, so the shapes do not match, or NumPy "
            "broadcasts them. Print the `.shape` of each part."
        ),
    ),
    "missing-transpose": Description(
        "broadcast",
        phrase(
            "A transpose is missing on this line, so the shapes do not match, or NumPy broadcasts "
            "them. Print the `.shape` of each part."
        ),
    ),
    "matrix-product": Description(
        "wrong-operator",
        phrase("A `*` on this line is a matrix product, but it should work element by element."),
        phrase("A matrix product instead of an element-wise product"),
    ),
    "element-product": Description(
        "wrong-operator",
        phrase("A `*` on this line works element by element, but a matrix product is needed."),
        phrase("An element-wise product instead of a matrix product"),
    ),
    "sign": Description(
        "wrong-operator",
        phrase("A plus or minus sign on this line is wrong."),
        phrase("A wrong sign"),
    ),
    "divides": Description("wrong-operator", phrase("This line divides, but it should multiply.")),
    "multiplies": Description(
        "wrong-operator", phrase("This line multiplies, but it should divide.")
    ),
    "neighbour-index": Description(
        "wrong-index",
        phrase(
            "An index, number or variable on this line is close to the right one, but it is wrong."
        ),
    ),
    "test-order": Description(
        "wrong-order",
        phrase(
            "The parts of this condition are in the wrong order. Python checks them from left to "
            "right."
        ),
    ),
    "extra-line": Description(
        "extra-line", phrase("This line has a statement that should not be there.")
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
        "wrong-name", phrase("This line uses `{name}`, but it needs another variable.", name="")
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
        phrase("The code goes wrong on an empty input. Handle that case before this line."),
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
