"""The test LMS keeps all that it knows in one Course."""

import json
import secrets
import threading
from dataclasses import dataclass

import jwt
from edx_classes import Consumer, ToolKeys, new_platform_key
from flask import abort, make_response

CLIENT_ID = "test-client"
DEPLOYMENT_ID = "1"
CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
COURSE_ROLE = "http://purl.imsglobal.org/vocab/lis/v2/membership#"
LEARNER = COURSE_ROLE + "Learner"
INSTRUCTOR = COURSE_ROLE + "Instructor"
ASSISTANT = "http://purl.imsglobal.org/vocab/lis/v2/membership/Instructor#TeachingAssistant"
ROLES = {"student": [LEARNER], "instructor": [INSTRUCTOR], "assistant": [INSTRUCTOR, ASSISTANT]}
SERVICES = {"keys", "token", "members", "members_page_2", "lineitems", "scores"}


def require(condition, reason, status=400):
    """End the request with this status and reason, unless the condition holds."""
    if not condition:
        abort(make_response({"error": reason}, status))


def has_audience(claims, audience):
    given = claims.get("aud")
    if isinstance(given, list):
        return audience in given
    return given == audience


@dataclass
class Tool:
    login_url: str
    launch_url: str
    choose_url: str
    redirect_uris: list
    keys: ToolKeys


@dataclass
class User:
    sub: str
    role: str | list = "student"
    name: str = ""
    number: str = ""
    username: str = ""
    email: str = ""
    status: str = "Active"

    @property
    def roles(self):
        if isinstance(self.role, list):
            return self.role
        return ROLES[self.role]


@dataclass
class Link:
    title: str
    custom: dict
    column: dict | None
    url: str | None


class Course:
    """A course has one tool, its users, its links and their grades."""

    def __init__(self, address, key):
        self.address = address
        self.key = key
        self.lock = threading.Lock()
        self.options = {
            "page_size": 100,
            "has_roster": True,
            "course_id": "2",
            "course_title": "Python 101",
            "fail": {},
            "delay": {},
            "lose_replies": 0,
            "next_page_url": None,
        }
        self.tool = None
        self.registration = None
        self.registration_tokens = set()
        self.users = {}
        self.links = {}
        self.last_link = 0
        self.deep_link_data = secrets.token_hex(8)
        self.hints = {}  # unused message hint: (sub, link)
        self.tokens = {}  # bearer token: (the consumer that made it, edX's token)
        self.assertion_ids = set()
        self.grades = {}  # link: {sub: grade}
        self.stamps = {}  # (link, sub): the second of the last score
        self.scores = []
        self.requests = []

    def consumer(self):
        """Make edX's consumer for one request. It shares keys that are already parsed."""
        require(self.tool, "No tool is registered.")
        consumer = Consumer(
            iss=self.address,
            lti_oidc_url=self.tool.login_url,
            lti_launch_url=self.tool.launch_url,
            client_id=CLIENT_ID,
            deployment_id=DEPLOYMENT_ID,
            rsa_key=None,
            rsa_key_id=None,
            redirect_uris=self.tool.redirect_uris,
        )
        consumer.key_handler = self.key
        consumer.tool_jwt = self.tool.keys
        consumer.enable_deep_linking(self.tool.choose_url, f"{self.address}/chosen?course=2")
        return consumer

    def make_link(self, title, custom, line_item=None, url=None):
        with self.lock:
            self.last_link += 1
            number = self.last_link
            column = None
            if line_item is not None:
                column = {"label": title, "scoreMaximum": 100, "resourceId": "", "tag": ""}
                column.update(line_item)
                column["id"] = f"{self.address}/lineitems/{number}/lineitem?type_id=1"
                column["resourceLinkId"] = str(number)
            self.links[number] = Link(title or f"Link {number}", custom, column, url)
            self.grades[number] = {}
        return number

    # Tests call the methods below through the control API. lms.py describes them.

    def get_settings(self):
        return {
            "issuer": self.address,
            "client_id": CLIENT_ID,
            "deployment_id": DEPLOYMENT_ID,
            "auth_url": f"{self.address}/auth",
            "token_url": f"{self.address}/token",
            "keys_url": f"{self.address}/keys",
        }

    def register_tool(self, login_url, launch_url, choose_url, public_key, keys_url):
        keys = ToolKeys(public_key, keys_url)
        self.tool = Tool(login_url, launch_url, choose_url, [launch_url, choose_url], keys)

    def registration_query(self):
        token = secrets.token_urlsafe()
        self.registration_tokens.add(token)
        return {
            "openid_configuration": f"{self.address}/openid-configuration",
            "registration_token": token,
        }

    def get_registration(self):
        return self.registration

    def set_users(self, users):
        for fields in users:
            user = User(**fields)
            require(isinstance(user.sub, str), "A sub must be a string.")
            require(isinstance(user.role, list) or user.role in ROLES, "No such role.")
            self.users[user.sub] = user

    def remove_user(self, sub):
        del self.users[sub]

    def add_link(self, custom, points, resource_id):
        line_item = None
        if points is not None:
            line_item = {"scoreMaximum": points, "resourceId": resource_id}
        return self.make_link("Exercise", custom, line_item)

    def get_links(self):
        return [
            {"title": link.title, "custom": link.custom, "column": link.column}
            for link in list(self.links.values())
        ]

    def delete_link(self, link):
        del self.links[int(link)]

    def get_grades(self, link):
        return dict(self.grades[int(link)])

    def get_scores(self):
        return list(self.scores)

    def get_requests(self):
        return list(self.requests)

    def rotate_key(self):
        self.key = new_platform_key()

    def revoke_tokens(self):
        self.tokens.clear()

    def configure(self, options):
        unknown = set(options) - set(self.options)
        unknown |= set(options.get("fail", {})) - SERVICES
        unknown |= set(options.get("delay", {})) - SERVICES
        require(not unknown, f"Unknown names: {sorted(unknown)}")
        self.options.update(options)

    def sign(self, claims, headers):
        key = self.key.key
        headers = {"kid": key.key_id, **headers}
        if headers["kid"] is None:
            del headers["kid"]
        # Not jwt.encode, which refuses some of the wrong claims that a test may want.
        return jwt.PyJWS().encode(json.dumps(claims).encode(), key.key, "RS256", headers)
