"""Put an override into words, for the teacher."""

from collections.abc import Sequence

from grader.gradebook.records import Assignment, Override, Policy
from grader.i18n import Wording, joined, phrase


def describe_override(override: Override, assignments: Sequence[Assignment]) -> Wording:
    """Return what an override is about and what it does, such as `level2: +5; excused`."""
    assignment = next((one for one in assignments if _applies_to(override, one)), None)
    subject: Wording = override.level or (assignment.name if assignment else "?")
    if override.question:
        subject = f"{subject} {override.question}"
    effects = _effects(override, assignment.policy if assignment else Policy())
    return phrase("{subject}: {effects}", subject=subject, effects=joined(effects, "; "))


def override_news(name: str, what: Wording, *, is_removed: bool) -> Wording:
    """Return what the log of changes says when a student gains or loses an override."""
    if is_removed:
        return phrase("Override for {name} removed. {what}", name=name, what=what)
    return phrase("Override for {name}. {what}", name=name, what=what)


def _applies_to(override: Override, assignment: Assignment) -> bool:
    if override.level:
        return override.level in assignment.levels
    return override.assignment == assignment.id


def _effects(override: Override, policy: Policy) -> list[Wording]:
    effects: list[Wording] = []
    if override.score is not None:
        effects.append(phrase("score set to {score}", score=f"{override.score:g}"))
    if override.change:
        effects.append(phrase("{change} points", change=f"{override.change:+g}"))
    if override.due:
        effects.append(phrase("extended to {time}", time=policy.show(override.due)))
    if override.extra_minutes:
        effects.append(phrase("extra minutes: {count}", count=f"{override.extra_minutes:g}"))
    if override.extra_attempts:
        effects.append(phrase("extra attempts: {count}", count=override.extra_attempts))
    if override.is_excused:
        effects.append(phrase("excused"))
    if override.draft_attempt:
        effects.append(phrase("saved draft counted"))
    return effects or [phrase("a comment")]
