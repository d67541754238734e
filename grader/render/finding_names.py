"""Name each kind of finding in a few words, for lists that have no space for its message.

A name quotes no student's work, so it may be shown to a class.
"""

import re

from grader.i18n import Phrase, Wording, _, phrase

_NAMES = {
    "unfilled": phrase("Not answered yet"),
    "unreadable": phrase("The file cannot be read"),
    "syntax-error": phrase("Syntax error"),
    "missing-function": phrase("A function or variable is missing"),
    "missing-module": phrase("A module is missing"),
    "wrong-level": phrase("An answer to another level"),
    "forbidden": phrase("Uses something that is not allowed"),
    "edited-outside": phrase("Changed outside the markers"),
    "wrong-signature": phrase("Wrong parameters"),
    "results-swapped": phrase("Results in the wrong order"),
    "broadcast": phrase("Array shapes do not fit"),
    "exception": phrase("The code raised an error"),
    "timeout": phrase("Took too long"),
    "top-level": phrase("A problem in the top-level code"),
    "out-of-memory": phrase("Used too much memory"),
    "blocked": phrase("Tried something that the sandbox blocks"),
    "crash": phrase("Python crashed"),
    "too-large": phrase("The result is too large"),
    "returns-none": phrase("Gives no value"),
    "wrong-shape": phrase("Wrong shape or type"),
    "transposed": phrase("Rows and columns are swapped"),
    "not-finite": phrase("NaN or infinity"),
    "low-precision": phrase("Not precise enough"),
    "hard-coded": phrase("Typed-in results"),
    "column-names": phrase("Wrong column names"),
    "columns-swapped": phrase("Columns in the wrong order"),
    "wrong-figure": phrase("Wrong figure"),
    "test-failed": phrase("A test failed"),
    "no-file": phrase("A file was not written"),
    "caret": phrase("Uses ^ for a power"),
    "extra-line": phrase("One line too many"),
    "floor-division": phrase("Uses // for division"),
    "indentation": phrase("Wrong indentation"),
    "not-accumulated": phrase("A total is not added up"),
    "not-called": phrase("A function is not called"),
    "not-copied": phrase("A value is not copied"),
    "not-squared": phrase("A value is not squared"),
    "off-by-one": phrase("Off by one"),
    "precedence": phrase("Brackets are missing or misplaced"),
    "result-dropped": phrase("A result is not kept"),
    "return-in-loop": phrase("Returns inside the loop"),
    "row-count": phrase("Wrong count of rows"),
    "shared-rows": phrase("Rows are the same list"),
    "stops-early": phrase("Stops too early"),
    "wrong-axis": phrase("Wrong axis"),
    "wrong-index": phrase("Wrong index"),
    "wrong-name": phrase("Uses the wrong name"),
    "wrong-operator": phrase("Wrong operator"),
    "wrong-order": phrase("Steps or values in the wrong order"),
    "wrong-value": phrase("Wrong value"),
    "wrong-output": phrase("Wrong printed output"),
    "hidden-case": phrase("A hidden case failed"),
    "unexplained": phrase("Wrong, for an unknown reason"),
}
_END_OF_SENTENCE = re.compile(r"\.(?:\s|$)|。")


def finding_name(finding_id: str, message: Wording = "") -> str:
    """Return the words for a finding's id, in the current language.

    A course's own mistake is named by the first sentence of its `message`, which the author wrote.
    """
    if isinstance(message, Phrase) and message.translations is not None:
        return _END_OF_SENTENCE.split(str(message))[0]
    if finding_id in _NAMES:
        return str(_NAMES[finding_id])
    return _("Another mistake")
