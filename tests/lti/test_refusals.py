"""Each wrong launch names its cause, and starts no session."""

import hmac
import json
import time
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from jwt.utils import base64url_encode

from ..support import needs_sandbox, wait_until
from .connected import CLAIM, OBSERVER, RIGHT, Tool, claims_of
from .lms import Lms, needs_edx

pytestmark = [needs_edx, needs_sandbox]

ANN = "01 Ann Ash"
MORE_THAN_MAY_WAIT = 105
LEARNER = "http://purl.imsglobal.org/vocab/lis/v2/membership#Learner"
OF_THE_INSTITUTION = "http://purl.imsglobal.org/vocab/lis/v2/institution/person#Instructor"


@pytest.fixture(scope="module")
def tool(tmp_path_factory):
    with Lms() as lms, Tool(tmp_path_factory.mktemp("class"), lms) as tool:
        lms.set_user("ann", name="Ann Ash", number="01")
        tool.register()
        tool.connect()
        yield tool


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"iss": "https://other.invalid"}, "issuer is “https://other.invalid”"),
        ({"iss": "http://127.0.0.1"}, "issuer is “http://127.0.0.1”"),
        ({"aud": "other"}, "audience"),
        ({"aud": ["test-client", "other"], "azp": None}, "audience"),
        ({"aud": ["test-client", "other"], "azp": "other"}, "audience"),
        ({"azp": "other"}, "audience"),
        ({f"{CLAIM}deployment_id": "2"}, "deployment “2”"),
        ({f"{CLAIM}context": {"id": "3", "title": "<b>Art"}}, "course “<b>Art”"),
        ({f"{CLAIM}context": None}, "names no course"),
        ({"exp": 1_700_000_000}, "expired"),
        ({"exp": None}, '"exp"'),
        ({"nonce": None}, '"nonce"'),
        ({"sub": ""}, "sub"),
        ({f"{CLAIM}version": "1.1"}, "LTI 1.3"),
        ({f"{CLAIM}message_type": "LtiSubmissionReviewRequest"}, "only the launch of a link"),
        ({f"{CLAIM}roles": OBSERVER}, "role"),
        ({f"{CLAIM}roles": [OF_THE_INSTITUTION]}, "role"),
        ({f"{CLAIM}roles": []}, "role"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_claim(tool, changes, cause):
    assert cause in tool.launch("ann", changes=changes).refusal()


@pytest.mark.parametrize(
    "changes",
    [
        {"aud": ["test-client", "other"], "azp": "test-client"},
        {f"{CLAIM}roles": [OF_THE_INSTITUTION, LEARNER]},
        {f"{CLAIM}resource_link": {"id": "1", "description": "x" * 60_000}},
        {"iat": int(time.time()) + 86_400},
        {"name": None, "email": None, f"{CLAIM}lis": None, f"{CLAIM}custom": []},
    ],
    ids=["two audiences", "teaches elsewhere", "60 KB", "a fast clock", "nulls"],
)
def test_an_unusual_launch_signs_the_student_in(tool, changes):
    assert tool.launch("ann", changes=changes).who == ANN


def test_too_large(tool):
    changes = {f"{CLAIM}resource_link": {"id": "1", "description": "x" * 100_000}}
    assert "too large" in tool.launch("ann", changes=changes).refusal(413)


def test_a_wrong_signature_or_algorithm(tool):
    visitor = tool.visitor()
    fields = visitor.begin("ann", tool.link)
    header, payload, signature = fields["id_token"].split(".")
    claims = claims_of(fields["id_token"])
    kid = jwt.get_unverified_header(fields["id_token"])["kid"]

    def encoded(value):
        return base64url_encode(json.dumps(value).encode()).decode()

    (jwk,) = visitor.get(tool.lms.settings["keys_url"]).json()["keys"]
    public_pem = jwt.PyJWK(jwk).key.public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    unsigned = f"{encoded({'alg': 'HS256', 'kid': kid})}.{payload}"
    mac = base64url_encode(hmac.digest(public_pem, unsigned.encode(), "sha256")).decode()
    other_key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    signed = other_key.sign(f"{header}.{payload}".encode(), padding.PKCS1v15(), hashes.SHA256())
    others_signature = base64url_encode(signed).decode()

    for token, cause in [
        (f"{header}.{payload}.{others_signature}", "signature"),
        (f"{header}.{encoded(claims | {'sub': 'tess'})}.{signature}", "signature"),
        (f"{header}.{payload}.", "signature"),
        (f"{encoded({'alg': 'none', 'kid': kid})}.{payload}.", "algorithm"),
        (f"{unsigned}.{mac}", "algorithm"),
        ("not a token", "token cannot be used"),
    ]:
        visitor.finish(fields | {"id_token": token})
        assert cause in visitor.refusal(), token

    visitor.finish(fields)
    assert visitor.who == ANN


def test_a_launch_works_once(tool):
    visitor = tool.visitor()
    fields = visitor.begin("ann", tool.link)
    other_state = visitor.begin("ann", tool.link)["state"]
    before_signing_in = list(visitor.cookies.jar)
    ticket = visitor.post_launch(fields).headers["Location"]
    visitor.get(ticket)
    assert visitor.who == ANN

    same_browser = tool.visitor()
    for cookie in before_signing_in:
        same_browser.cookies.jar.set_cookie(cookie)
    for state, cause in [
        (fields["state"], "state and nonce have been used"),
        (other_state, "nonce has been used"),
        (f"x{other_state}", "state is unknown"),
        ("", "state is unknown"),
    ]:
        same_browser.finish(fields | {"state": state})
        assert cause in same_browser.refusal()
    same_browser.page = same_browser.get(ticket)
    assert "This launch is over" in same_browser.refusal()


@pytest.mark.parametrize("has_launched", [False, True])
def test_a_launch_that_began_in_another_browser(tool, has_launched):
    other = tool.visitor()
    if has_launched:
        other.begin("tess", tool.link)
    other.finish(tool.visitor().begin("ann", tool.link))
    assert "another browser" in other.refusal()


def test_a_login_for_deep_linking_starts_no_session(tool):
    """Such a login is tied to no browser."""
    changes = {
        f"{CLAIM}message_type": "LtiResourceLinkRequest",
        "https://purl.imsglobal.org/spec/lti-dl/claim/deep_linking_settings": None,
    }
    assert "another browser" in tool.launch("tess", "choose", changes).refusal()


def test_a_wrong_login_and_the_lmss_own_error(tool):
    visitor = tool.visitor()
    for login, cause in [
        ({"iss": "https://other.invalid"}, "issuer"),
        ({"iss": tool.lms.address, "client_id": "other"}, "audience"),
    ]:
        visitor.page = visitor.post("/lti/login", data=login)
        assert cause in visitor.refusal()
    visitor.finish({"error": "login_required", "error_description": "<b>Sign in"})
    assert "“<b>Sign in”" in visitor.refusal()


def test_the_lms_may_change_its_key(tool):
    assert tool.launch("ann").who == ANN
    late = tool.visitor()
    with_old_key = late.begin("ann", tool.link)
    tool.lms.rotate_key()
    assert tool.launch("ann").who == ANN
    late.finish(with_old_key)
    assert "signature" in late.refusal()


def test_a_hanging_key_endpoint_holds_up_no_verdict(new_tool, lms, stub):
    tool = new_tool(roster="id,name\n01,Ann Ash\n")
    lms.set_user("ann", name="Ann Ash", number="01")
    visitor = tool.visitor()
    stub.answers["/keys"] = (200, {}, visitor.get(lms.settings["keys_url"]).json())
    tool.register(keys_url=f"{stub.address}/keys")
    tool.connect()
    code = tool.served.codes["01"]
    assert tool.served.evaluate(code, 1, RIGHT).status == 200

    stub.is_answering.clear()
    lms.rotate_key()
    fields = visitor.begin("ann", tool.link)
    stub.answers["/keys"] = (200, {}, visitor.get(lms.settings["keys_url"]).json())
    crowd = [tool.visitor() for _ in range(MORE_THAN_MAY_WAIT)]

    with ThreadPoolExecutor(len(crowd)) as pool:
        launches = [pool.submit(one.post_launch, fields) for one in crowd]
        wait_until(lambda: any(launch.done() for launch in launches))
        # The first to be turned away shows that as many wait as ever will.
        turned_away = next(launch.result() for launch in launches if launch.done())
        verdict = tool.served.evaluate(code, 1, f"{RIGHT}# again\n")
        stub.is_answering.set()
    assert "The LMS is slow to answer" in turned_away.text
    assert verdict.status == 200
    # One of them has waited all that time, and has got the new key.
    assert [launch.result().status_code for launch in launches].count(303) == 1
