"""Keep the teacher's latest previews or exports. Each has a key, which is in its address."""

import secrets
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from flask import abort

from grader.i18n import _

_Item = TypeVar("_Item")
_MAX_KEPT = 8


class Recent(Generic[_Item]):
    """The newest items. `discard` is called with each older one, as it is forgotten."""

    def __init__(self, discard: Callable[[_Item], None]) -> None:
        self._discard = discard
        self._items: dict[str, _Item] = {}
        self._lock = threading.Lock()

    def add(self, item: _Item) -> str:
        """Keep an item, and return its key."""
        key = secrets.token_hex(8)
        with self._lock:
            self._items[key] = item
            forgotten = [self._items.pop(old) for old in list(self._items)[:-_MAX_KEPT]]
        for old_item in forgotten:
            self._discard(old_item)
        return key

    def require(self, key: str) -> _Item:
        """Return the item that has this key, or end the request."""
        item = self._items.get(key)
        if item is None:
            abort(409, _("This page has expired. Go back, and send the form again."))
        return item

    def items(self) -> list[tuple[str, _Item]]:
        """Return each key with its item, oldest first."""
        with self._lock:
            return list(self._items.items())
