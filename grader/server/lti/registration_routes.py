"""Dynamic registration. The teacher gives its secret address to the LMS's administrator."""

import threading
from hmac import compare_digest

from flask import request
from flask.typing import ResponseReturnValue

from grader.digests import digest
from grader.errors import GraderError
from grader.i18n import phrase
from grader.lti.addresses import origin_of
from grader.server.lti.pages import (
    allows_plain_http,
    current_lti,
    let_frame,
    render_lti_page,
    routes,
    tool_addresses,
)
from grader.server.lti.registered_lms import save_platform
from grader.term.lms_members import LMS_AUTHOR

_one_at_a_time = threading.Lock()


@routes.get("/register/<secret>")
def register_dynamically(secret: str) -> ResponseReturnValue:
    """Register the LMS that has opened this address, unless the class has one already."""
    lti = current_lti()
    setup = lti.lms.state.setup
    if not setup or not compare_digest(digest(secret), digest(setup.registration_secret)):
        raise GraderError(phrase("This registration address is not valid. Ask the teacher for it."))
    configuration_url = request.args.get("openid_configuration", "")
    if not configuration_url:
        raise GraderError(phrase("Do not open this address. Paste it into the LMS."))

    from grader.lti.registration import register

    with _one_at_a_time:
        if lti.lms.state.platform:
            raise GraderError(
                phrase("This class has an LMS already. Its teacher must remove that one first.")
            )
        let_frame(origin_of(configuration_url))
        token = request.args.get("registration_token", "")
        platform = register(
            configuration_url, token, tool_addresses(), allow_http=allows_plain_http()
        )
        with lti.lms.change() as store:
            save_platform(store, platform)
            summary = phrase("The LMS at {address} is registered.", address=platform.sites[0])
            store.changes.add(LMS_AUTHOR, summary)
    lti.keys.start()
    return render_lti_page("registered.html")
