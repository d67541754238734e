"""One student's time in an exam."""

from datetime import datetime

from msgspec import Struct


class ExamSession(Struct, omit_defaults=True, frozen=True):
    """When a student started an exam, by the server's clock. It is stored under these names."""

    # It is None until they start, and again once the teacher lets them start again.
    started_at: datetime | None = None
    # When they chose to finish early, if they did.
    finished_at: datetime | None = None
    # The extra minutes that the server has seen. Any more, after the end, reopen the exam.
    extra_minutes: float = 0
    # How far reopening has moved the end of this sitting.
    moved_seconds: float = 0
    # How long the exam was over before it was reopened. The deadline and the close move as far.
    postponed_seconds: float = 0
    # Whether the last drafts have been handed in, since the student could last change them.
    is_handed_in: bool = False
    # The number of the newest attempt that was made from one of those drafts, or 0.
    last_draft: int = 0

    @property
    def awaits_hand_in(self) -> bool:
        """Whether the student's drafts will be handed in automatically."""
        return bool(self.started_at) and not self.is_handed_in
