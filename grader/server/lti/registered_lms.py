"""A served class's LTI records, and its connection to the LMS that they name."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from secrets import token_hex, token_urlsafe
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from grader.i18n import Phrase, phrase
from grader.lti.errors import LmsError, LmsUnavailable
from grader.lti.records import Column, LmsCourse, LmsUser, LtiSetup, Platform
from grader.server.served_term import ServedTerm
from grader.store.tables import Store

if TYPE_CHECKING:
    from grader.lti.connection import PlatformConnection
    from grader.lti.tool_key import ToolKey

_MODULES_OF_THE_EXTRA = ("cachetools", "cryptography", "httpx", "jwt")


def extra_is_installed() -> bool:
    """Say whether the extra `lti` is installed."""
    return all(map(find_spec, _MODULES_OF_THE_EXTRA))


def how_to_install() -> Phrase:
    """Return what the teacher is told if the extra is missing."""
    return phrase(
        'The server needs more packages to work with an LMS. Run `pip install ".[lti]"` in the '
        "grader's own folder, and start the server again."
    )


class LtiState(NamedTuple):
    """The LTI records at one moment. It is replaced, and never changed."""

    setup: LtiSetup | None
    # By their subjects.
    users: dict[str, LmsUser]
    columns: list[Column]

    @property
    def platform(self) -> Platform | None:
        """The registered LMS, if there is one."""
        return self.setup.platform if self.setup else None

    @property
    def course(self) -> LmsCourse | None:
        """The connected course, if there is one."""
        return self.setup.course if self.setup else None


def _read_state(store: Store) -> LtiState:
    setup = store.lti.setup()
    users = store.lti.users(setup.platform.issuer) if setup and setup.platform else {}
    return LtiState(setup, users, store.lti.columns())


class RegisteredLms:
    """Gives the present `state`. All changes to it go through `change`."""

    def __init__(self, term: ServedTerm) -> None:
        self._term = term
        self._connection: PlatformConnection | None = None
        self._connection_lock = threading.Lock()
        with term.connections.reader as store:
            self.state = _read_state(store)

    @contextmanager
    def change(self) -> Iterator[Store]:
        """Run the block in a transaction, and then follow what it has changed."""
        with self._term.connections.writer as store:
            with store.transaction():
                yield store
            self.state = _read_state(store)
        self._term.refresh()

    def setup(self) -> LtiSetup:
        """Return the setup. The first call makes it, with a new key."""
        if not self.state.setup:
            with self.change() as store:
                if not store.lti.setup():
                    store.lti.save_setup(_new_setup(class_key=token_hex(6)))
        assert self.state.setup
        return self.state.setup

    @property
    def key(self) -> ToolKey:
        """The server's own key."""
        return _load_key(self.setup().private_key)

    def connection(self) -> PlatformConnection:
        """Return the connection to the registered LMS, or raise."""
        with self._connection_lock:
            platform = self.state.platform
            if not platform:
                raise LmsError(phrase("This class has not registered an LMS."))
            if not self._connection or self._connection.platform != platform:
                if not extra_is_installed():
                    raise LmsUnavailable(how_to_install())
                from grader.lti.connection import PlatformConnection

                self._connection = PlatformConnection(platform, self.key)
            return self._connection


def save_platform(store: Store, platform: Platform) -> None:
    """Register a platform. The course stays connected only if just the addresses have changed."""
    setup = _stored_setup(store)
    if not setup.platform or _identity(setup.platform) != _identity(platform):
        disconnect_course(store)
    store.lti.save_setup(replace(_stored_setup(store), platform=platform))


def _identity(platform: Platform) -> tuple[str, ...]:
    return platform.issuer, platform.client_id, platform.deployment_id


def save_course(store: Store, course: LmsCourse) -> None:
    """Make this the connected course."""
    store.lti.save_setup(replace(_stored_setup(store), course=course))


def disconnect_course(store: Store) -> None:
    """Forget the course and its columns. Who is which student is kept, in case it comes back."""
    platform = _stored_setup(store).platform
    if platform:
        for user in store.lti.users(platform.issuer).values():
            signed_out = replace(user, is_teacher=False, grant=token_hex(8))
            store.lti.save_user(platform.issuer, signed_out)
    for column in store.lti.columns():
        store.lti.forget_column(column)
    store.lti.save_setup(replace(_stored_setup(store), course=None))


def remove_platform(store: Store) -> None:
    """Forget the platform and its users. The key and the registration address are replaced."""
    disconnect_course(store)
    store.lti.delete_users()
    store.lti.save_setup(_new_setup(_stored_setup(store).class_key))


def _stored_setup(store: Store) -> LtiSetup:
    setup = store.lti.setup()
    assert setup, "The teacher's page makes it."
    return setup


def _new_setup(class_key: str) -> LtiSetup:
    from grader.lti.tool_key import new_private_key

    return LtiSetup(
        private_key=new_private_key(), registration_secret=token_urlsafe(24), class_key=class_key
    )


@lru_cache(1)
def _load_key(private_pem: str) -> ToolKey:
    from grader.lti.tool_key import ToolKey

    return ToolKey(private_pem)
