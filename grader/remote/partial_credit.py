"""Let a test earn a part of its points. Courses' test files import this module by its name."""

from collections.abc import Callable
from typing import Any


class PartialCredit(AssertionError):
    """A test has failed, but still earns `share` of its points."""

    share: float


def require_full_credit(score: float, points: float, message: str = "") -> None:
    """Raise `PartialCredit` if a test has given itself less than its points."""
    if not score >= points:
        error = PartialCredit(f"{score:g} / {points:g} {message}".strip())
        error.share = float(score / points) if score > 0 else 0
        raise error


def partial_credit(points: float) -> Callable[[Callable[..., None]], Callable[[Any], None]]:
    """Let a unittest method earn a part of its `points`, by calling its argument `set_score`."""

    def decorate(method: Callable[..., None]) -> Callable[[Any], None]:
        def test(self: Any) -> None:
            scores: list[float] = []
            try:
                method(self, set_score=scores.append)
            except Exception as error:
                if not scores:
                    raise
                require_full_credit(scores[-1], points, str(error))
            else:
                require_full_credit(scores[-1] if scores else points, points)

        vars(test).update(vars(method))
        test.__name__ = method.__name__
        return test

    return decorate
