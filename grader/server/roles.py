"""The roles that people have on a server, and which of them may use a route."""

from collections.abc import Callable
from enum import Enum
from typing import TypeVar

_View = TypeVar("_View", bound=Callable[..., object])
# The key of the teacher, who is in no table. Other users have the `key` of their record.
TEACHER = "teacher"


class Role(Enum):
    """What someone who is signed in may do."""

    STUDENT = "student"
    ASSISTANT = "assistant"
    TEACHER = "teacher"


STAFF = (Role.ASSISTANT, Role.TEACHER)


def open_to(*roles: Role) -> Callable[[_View], _View]:
    """Let these roles use a route, in place of the one role that its blueprint is for.

    A route under /teacher is for the teacher alone unless it says so, and so is safe by default.
    """

    def decorate(view: _View) -> _View:
        view.__dict__["roles"] = roles
        return view

    return decorate


def roles_of(view: Callable[..., object], default: Role) -> tuple[Role, ...]:
    """Return the roles that may use a route."""
    return getattr(view, "roles", (default,))
