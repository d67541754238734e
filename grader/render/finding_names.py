"""Show the name of a kind of finding, or of a course's own mistake."""

import re

from grader.grading.finding_names import FINDING_NAMES
from grader.i18n import Phrase, Wording, _

_END_OF_SENTENCE = re.compile(r"\.(?:\s|$)|。")


def finding_name(finding_id: str, message: Wording = "") -> str:
    """Return the words for a finding's id, in the current language.

    A course's own mistake is named by the first sentence of its `message`, which the author wrote.
    """
    if isinstance(message, Phrase) and message.translations is not None:
        return _END_OF_SENTENCE.split(str(message))[0]
    if finding_id in FINDING_NAMES:
        return str(FINDING_NAMES[finding_id])
    return _("Another mistake")
