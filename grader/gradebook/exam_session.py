"""One student's time in an exam."""

from datetime import datetime

from msgspec import Struct


class ExamSession(Struct, omit_defaults=True):
    """When a student started an exam, by the server's clock. It is stored under these names."""

    started_at: datetime
