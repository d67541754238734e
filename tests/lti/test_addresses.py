"""The server calls only the addresses that were registered."""

import pytest

from grader.errors import GraderError
from grader.lti.addresses import checked_address, origin_of

from ..server.staff import text_of
from ..support import needs_sandbox, wait_until
from .connected import RIGHT
from .lms import needs_edx

GRADE_SERVICE = "https://purl.imsglobal.org/spec/lti-ags/claim/endpoint"


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("HTTPS://LMS.Example:443/a?b#c", "https://lms.example"),
        ("http://lms.example:80", "http://lms.example"),
        ("https://lms.example:8443?a", "https://lms.example:8443"),
        ("https://lms.example:80/", "https://lms.example:80"),
        ("http://[::1]:8000/", "http://[::1]:8000"),
        ("https://lms.example@other.example/", ""),
        ("https://lms.example\\@other.example/", ""),
        ("https://lms.example; script-src *", ""),
        ("https://lms.example/\r\nHeader: value", ""),
        ("https://*.example", ""),
        ("https://\N{KELVIN SIGN}.example", ""),
        ("javascript://lms.example/", ""),
        ("//lms.example", ""),
    ],
)
def test_origins(url, origin):
    assert origin_of(url) == origin


@pytest.mark.parametrize(
    "url", ["https://lms.example/a", "http://localhost:81/", "http://127.0.0.1/", "http://[::1]/"]
)
def test_https_and_loopback_are_taken(url):
    assert checked_address(url, allow_http=False) == url


@pytest.mark.parametrize("host", ["lms.example", "localhost.example", "127.0.0.1.example"])
def test_other_hosts_need_https_or_the_flag(host):
    url = f"http://{host}/keys"
    with pytest.raises(GraderError, match="not encrypted"):
        checked_address(url, allow_http=False)
    assert checked_address(url, allow_http=True) == url


def test_a_mistyped_host_is_refused_with_a_message():
    with pytest.raises(GraderError):
        checked_address("http://[1:2]/", allow_http=False)


@needs_edx
@needs_sandbox
def test_an_address_that_the_lms_names_is_called_only_if_it_is_registered(new_tool, lms, stub):
    tool = new_tool()
    lms.set_user("ann", name="Ann Ash", number="01")
    tool.register()
    tool.connect()
    not_called = f"{stub.address}, which is not one of its registered addresses"

    lms.configure(next_page_url=f"{stub.address}/members")
    tool.read_lms()
    wait_until(lambda: not_called in text_of(tool.page()))
    lms.configure(next_page_url=None)
    tool.read_lms()
    wait_until(lambda: not_called not in text_of(tool.page()))

    service = {"scope": [], "lineitem": f"{stub.address}/column"}
    assert tool.launch("ann", changes={GRADE_SERVICE: service}).who == "01 Ann Ash"
    tool.served.evaluate(tool.served.codes["01"], 1, RIGHT)
    wait_until(lambda: not_called in text_of(tool.page()))
    assert stub.requests == []

    # Even a redirect to a registered address is not followed.
    stub.answers["/keys"] = (302, {"Location": lms.settings["keys_url"]}, {})
    tool.register(keys_url=f"{stub.address}/keys")
    assert "The LMS answered “302" in tool.launch("ann").refusal()
    assert "The LMS's keys cannot be read" in text_of(tool.page())
