"""Read the staff's forms. One with a bad value is shown again, with all that was typed."""

import threading
from argparse import ArgumentTypeError
from collections import OrderedDict
from collections.abc import Callable, Mapping
from functools import wraps
from typing import ParamSpec, TypeVar

from flask import g, make_response, redirect, request
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from grader.digests import digest
from grader.errors import UserFacingError
from grader.i18n import Wording, phrase

_Value = TypeVar("_Value")
_Arguments = ParamSpec("_Arguments")
_MAX_REMEMBERED_FORMS = 1000
_SEE_OTHER = 303


class Form:
    """A form's texts, and what is wrong with them. `web/staff/fields.html` shows both.

    The texts are those that the request has posted. With any other request, they are `initial`.
    """

    def __init__(self, initial: Mapping[str, str | list[str]] | None = None) -> None:
        self.is_posted = request.method == "POST"
        self.values = request.form if self.is_posted else MultiDict(initial or {})
        # By the field's name. An error under no name is about the whole form.
        self.errors: dict[str, Wording] = {}

    @classmethod
    def unposted(cls, initial: Mapping[str, str]) -> "Form":
        """Return a form with these texts, for a page on which another form may have been posted."""
        form = cls()
        form.is_posted = False
        form.values = MultiDict(initial)
        return form

    def text(self, name: str, *, is_required: bool = False) -> str:
        """Return a field's text, without the white space around it."""
        text = self.values.get(name, "").replace("\r\n", "\n").strip()
        if is_required and not text:
            self.refuse(phrase("Fill this in."), name)
        return text

    def is_ticked(self, name: str) -> bool:
        """Say whether a checkbox is ticked."""
        return name in self.values

    def read(
        self, name: str, parse: Callable[[str], _Value | None], *, is_required: bool = False
    ) -> _Value | None:
        """Return a field's value. It is None if the field is empty, or if `parse` refuses it."""
        text = self.text(name, is_required=is_required)
        try:
            return parse(text) if text else None
        except (UserFacingError, ArgumentTypeError) as error:
            self.refuse(str(error), name)
            return None

    def refuse(self, reason: Wording, name: str = "") -> None:
        """Record what is wrong with a field, or with the whole form."""
        self.errors.setdefault(name, reason)

    @property
    def status(self) -> int:
        """The HTTP status of a page that shows this form."""
        return 422 if self.errors else 200


def only_once(
    view: Callable[_Arguments, ResponseReturnValue],
) -> Callable[_Arguments, ResponseReturnValue]:
    """Make a route answer a form that is sent twice, as by a double click, as it did at first.

    Otherwise five added points would become ten. The route's forms are handled one at a time.
    """
    lock = threading.Lock()
    redirects: OrderedDict[str, str] = OrderedDict()

    @wraps(view)
    def guarded(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> ResponseReturnValue:
        if request.method != "POST" or "token" not in request.form:
            return view(*args, **kwargs)
        key = digest(g.user, request.path, repr(list(request.form.lists())))
        with lock:
            if key in redirects:
                return redirect(redirects[key], _SEE_OTHER)
            response = make_response(view(*args, **kwargs))
            if response.status_code == _SEE_OTHER:
                redirects[key] = response.location
            if len(redirects) > _MAX_REMEMBERED_FORMS:
                redirects.popitem(last=False)
            return response

    return guarded
