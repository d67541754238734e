"""Name and encrypt what a browser keeps for the signed-in student, such as unsent typing."""

import hmac

from flask import g

from grader.digests import digest
from grader.server.route_helpers import current_site

_OWNER_LENGTH = 12


def storage_keys(exam_id: int | None) -> dict[str, str]:
    """Return the `owner` in the names of what the browser keeps, and the `key` that encrypts it.

    A timed exam's pages have their own, and so cannot read what is kept of other work.
    """
    secret = current_site().secret
    owner = g.user if exam_id is None else f"{g.user} in exam {exam_id}"
    return {
        "owner": digest(secret, owner)[:_OWNER_LENGTH],
        "key": hmac.new(secret.encode(), f"drafts of {owner}".encode(), "sha256").hexdigest(),
    }
