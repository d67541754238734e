"""What the API says of an attempt whose result is withheld."""

import json

from grader.gradebook.records import Summary
from grader.grading.result import MAX_SCORE, Result


def withheld_json(level: str, public: Result | None, summary: Summary) -> dict[str, object]:
    """Return a result that has no score. `public` is that of the public cases alone, if any."""
    shown = json.loads(public.to_json()) if public else {"cases": [], "findings": []}
    return {
        "format": 1,
        "level": level,
        "status": "withheld",
        "score": None,
        "max_score": MAX_SCORE,
        "cases": [case | {"score": None, "max_score": None} for case in shown["cases"]],
        "findings": shown["findings"],
        "problem": str(summary.problem) or None,
    }
