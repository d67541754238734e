"""Tests of the LTI tool drive the LMS in edx_platform.py through this module."""

import os
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import httpx
import pytest

PEERS_PYTHON = os.environ.get("PEERS_PYTHON")
SCRIPT = Path(__file__).with_name("edx_platform.py")

needs_edx = pytest.mark.skipif(not PEERS_PYTHON, reason="PEERS_PYTHON is not set")


class _Form(HTMLParser):
    """This reads the action and the fields of a page's only form."""

    def __init__(self, html):
        super().__init__()
        self.action = None
        self.fields = {}
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "form":
            self.action = attributes.get("action")
        elif tag == "input" and "name" in attributes:
            self.fields[attributes["name"]] = attributes.get("value")


class Lms:
    """An LMS with one course runs in a process of its own, for as long as the `with` block."""

    def __enter__(self):
        self._process = subprocess.Popen(
            [PEERS_PYTHON, SCRIPT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "no_proxy": "*"},
        )
        # Plain HTTP only, so no time is spent on loading certificates.
        self._control = httpx.Client(trust_env=False, verify=False, timeout=60)
        try:
            addresses = self._process.stdout.readline().split()
            assert addresses, "The LMS did not start. Install the peers line of .ci/run."
            self.address, self._control.base_url = addresses
            self.settings = self._call("get_settings")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self._control.close()
        self._process.kill()
        self._process.communicate()

    def _call(self, method, **arguments):
        response = self._control.post(f"/{method}", json=arguments)
        assert response.is_success, f"{method} failed (see also stderr): {response.text}"
        return response.json()

    def reset(self):
        """Forget everything but the present key, and open the port if it was closed."""
        self._call("reset")

    def register_tool(self, login_url, launch_url, choose_url, public_key=None, keys_url=None):
        """Register the tool by hand, with its public key as PEM or the URL of its key set."""
        if isinstance(public_key, bytes):
            public_key = public_key.decode()
        self._call(
            "register_tool",
            login_url=login_url,
            launch_url=launch_url,
            choose_url=choose_url,
            public_key=public_key,
            keys_url=keys_url,
        )

    def registration_query(self):
        """Return the query that begins a dynamic registration, with a new one-time token."""
        return self._call("registration_query")

    @property
    def registration(self):
        """This is the JSON that the tool registered with, or None."""
        return self._call("get_registration")

    def set_user(
        self, sub, role="student", name="", number="", username="", email="", status="Active"
    ):
        """Add or replace a user. The role is student, instructor, assistant, or a list of URIs."""
        user = {
            "sub": sub,
            "role": role,
            "name": name,
            "number": number,
            "username": username,
            "email": email,
            "status": status,
        }
        self.set_users([user])

    def set_users(self, users):
        """Add or replace many users, each a dict of set_user's arguments. Other users stay."""
        self._call("set_users", users=users)

    def remove_user(self, sub):
        self._call("remove_user", sub=sub)

    def add_link(self, custom, points=100, resource_id=""):
        """Add a link and return its number. With points=None it has no column."""
        return self._call("add_link", custom=custom, points=points, resource_id=resource_id)

    @property
    def links(self):
        """Each link has a title, custom values and a column: its line item's JSON, or None."""
        return self._call("get_links")

    def delete_link(self, n):
        """Delete a link and its column. The other links keep their numbers."""
        self._call("delete_link", link=n)

    def grades(self, link):
        """Return the grade of each user who was sent a score. An erased grade is None."""
        return self._call("get_grades", link=link)

    @property
    def scores(self):
        """These are the accepted scores in order of arrival, each with its `link`."""
        return self._call("get_scores")

    @property
    def requests(self):
        """Each service, token or key request is listed as "METHOD path", without its query."""
        return self._call("get_requests")

    def rotate_key(self):
        """Replace the platform's key. Access tokens stay valid."""
        self._call("rotate_key")

    def revoke_tokens(self):
        self._call("revoke_tokens")

    def configure(self, **options):
        """Set options. Each holds until it is set again, so `fail={}` ends all failures.

        page_size, course_id, course_title: as named.
        has_roster: if False, launches have no roster claim, and the roster answers 403.
        fail, delay: a status or seconds for each of keys, token, members, members_page_2,
            lineitems and scores.
        lose_replies: this many of the next scores are applied, but answered with 504.
        next_page_url: the roster's first page names this URL as the next.
        """
        self._call("configure", options=options)

    def stop(self):
        """Close the port. Nothing is forgotten, and the other controls still work."""
        self._call("stop")

    def start(self):
        self._call("start")

    def launch_form(self, client, sub, link):
        """Follow a launch up to the platform's form, and return its action and fields."""
        query = {"user": sub, "link": link}
        response = client.get(f"{self.address}/start", params=query, follow_redirects=True)
        form = _Form(response.text)
        assert "id_token" in form.fields, (
            f"The launch ended at {response.url} with {response.status_code}: {response.text}"
        )
        return form.action, form.fields

    def launch(self, client, sub, link):
        """Launch a link, or "choose" for deep linking, and return the tool's last response."""
        action, fields = self.launch_form(client, sub, link)
        headers = {"Origin": self.address}
        return client.post(action, data=fields, headers=headers, follow_redirects=True)

    def sign(self, claims, **headers):
        """Sign any claims with the platform's present key. `kid=None` leaves the kid out."""
        return self._call("sign", claims=claims, headers=headers)
