"""A small LMS on loopback, whose LTI work is done by edX's platform classes.

Run it as `$PEERS_PYTHON edx_platform.py [PORT]`; tests use lms.py for that. It prints its address
and that of its control API, and ends when its input is closed. The control API has a port of its
own, so that it still answers while the LMS is stopped.
"""

import logging
import secrets
import socket
import sys
import threading
from functools import partial
from html import escape
from urllib.parse import parse_qs, urlencode, urlsplit

import jwt
from edx_classes import REFUSALS, SCOPES, LaunchData, LinkSerializer, new_platform_key
from edx_course import CLAIM, CLIENT_ID, DEPLOYMENT_ID, Course, has_audience, require
from edx_services import bearer_token, services
from flask import Flask, g, jsonify, redirect, request
from werkzeug.serving import ThreadedWSGIServer

HOST = "127.0.0.1"
DEEP_LINK_DATA = "https://purl.imsglobal.org/spec/lti-dl/claim/data"
TOOL_CONFIGURATION = "https://purl.imsglobal.org/spec/lti-tool-configuration"
AUTH_PARAMETERS = {
    "scope": "openid",
    "response_type": "id_token",
    "response_mode": "form_post",
    "prompt": "none",
}
CLOSE_LISTENER = """<p id="status"></p><script>
addEventListener("message", (event) => {
  if (event.data?.subject === "org.imsglobal.lti.close") {
    document.getElementById("status").textContent = "closed";
  }
});
</script>"""

app = Flask("lms")
app.register_blueprint(services)
control = Flask("control")


@app.before_request
def choose_course():
    """A request that is still running at a reset must not change the next test's course."""
    g.course = platform.course


def refuse(error):
    return {"error": f"edX refused: {error!r}"}, 400


for refusal in REFUSALS:
    app.register_error_handler(refusal, refuse)


def page(body):
    return f'<!doctype html><html lang="en"><title>Test LMS</title><body>{body}</body></html>'


def frame(url):
    return f'<iframe id="tool" src="{escape(url)}" style="width: 98vw; height: 90vh"></iframe>'


@app.get("/course")
def course_page():
    url = "/start?" + urlencode({"user": request.args["user"], "link": request.args["link"]})
    if request.args.get("frame", "1") == "1":
        return page(frame(url))
    return page(f'<a id="open" href="{escape(url)}" target="_blank">Open</a>')


def find_user(sub):
    require(sub in g.course.users, "There is no such user.", 404)
    return g.course.users[sub]


def consumer_for(link_id):
    """Make a consumer that is set up to launch this link, or deep linking for "choose"."""
    course = g.course
    consumer = course.consumer()
    column_url = None
    if link_id == "choose":
        consumer.dl.get_lti_deep_linking_launch_claim = partial(
            consumer.dl.get_lti_deep_linking_launch_claim,
            accept_types=["ltiResourceLink"],
            extra_data=course.deep_link_data,
        )
    else:
        require(link_id.isdecimal() and int(link_id) in course.links, "No such link.", 404)
        link = course.links[int(link_id)]
        consumer.set_resource_link_claim(link_id, title=link.title)
        consumer.set_dl_content_launch_parameters(url=link.url, custom=link.custom)
        if link.column:
            column_url = link.column["id"]
    consumer.enable_ags(f"{course.address}/lineitems?type_id=1", column_url)
    if course.options["has_roster"]:
        consumer.enable_nrps(f"{course.address}/members")
    consumer.set_context_claim(
        course.options["course_id"], context_title=course.options["course_title"]
    )
    return consumer


@app.get("/start")
def start_launch():
    user = find_user(request.args["user"])
    link_id = request.args["link"]
    # edX makes the hint from these values, and each launch needs a hint of its own.
    unique = secrets.token_hex(8)
    launch = LaunchData(user_id=user.sub, user_role=None, config_id=unique, resource_link_id=unique)
    if link_id == "choose":
        launch.message_type = "LtiDeepLinkingRequest"
    url = consumer_for(link_id).prepare_preflight_url(launch)
    hint = parse_qs(urlsplit(url).query)["lti_message_hint"][0]
    g.course.hints[hint] = (user.sub, link_id)
    return redirect(url)


@app.route("/auth", methods=["GET", "POST"])
def auth():
    parameters = request.values.to_dict()
    for name, value in AUTH_PARAMETERS.items():
        require(parameters.get(name) == value, f"{name} must be {value}.")
    launch = g.course.hints.pop(parameters.get("lti_message_hint"), None)
    require(launch, "The message hint is unknown, or was used before.")
    sub, link_id = launch
    require(parameters.get("login_hint") == sub, "The login hint was changed.")

    consumer = consumer_for(link_id)
    describe_user(consumer, find_user(sub))
    fields = consumer.generate_launch_request(parameters)
    form = f'<form method="post" action="{escape(parameters["redirect_uri"])}">'
    for name, value in fields.items():
        form += f'<input type="hidden" name="{name}" value="{escape(value)}">'
    return page(form + "</form><script>document.forms[0].submit()</script>")


def describe_user(consumer, user):
    consumer.set_user_data(user.sub, None, full_name=user.name, email_address=user.email)
    consumer.set_extra_claim({CLAIM + "roles": user.roles})
    if user.number:
        consumer.set_extra_claim({CLAIM + "lis": {"person_sourcedid": user.number}})
    if user.username:
        consumer.set_extra_claim({CLAIM + "ext": {"user_username": user.username}})


@app.post("/chosen")
def deep_link_return():
    course = g.course
    items = course.consumer().check_and_decode_deep_linking_token(request.form["JWT"])
    # edX has checked the signature, the times and the types. The specification asks for more.
    claims = jwt.decode(request.form["JWT"], options={"verify_signature": False})
    require(has_audience(claims, course.address), "aud must be the issuer.")
    expected = {
        "iss": CLIENT_ID,
        CLAIM + "deployment_id": DEPLOYMENT_ID,
        CLAIM + "version": "1.3.0",
        DEEP_LINK_DATA: course.deep_link_data,
    }
    for name, value in expected.items():
        require(claims.get(name) == value, f"{name} must be {value}.")
    for item in items:
        require(item["type"] == "ltiResourceLink", "Only resource links are accepted.")
        serializer = LinkSerializer(data=item)
        require(serializer.is_valid(), serializer.errors)
    for item in items:
        custom = item.get("custom", {})
        course.make_link(item.get("title", ""), custom, item.get("lineItem"), item.get("url"))
    return page(f'<p id="added">Links added: {len(items)}</p>')


@app.get("/openid-configuration")
def openid_configuration():
    settings = g.course.get_settings()
    return {
        "issuer": settings["issuer"],
        "authorization_endpoint": settings["auth_url"],
        "token_endpoint": settings["token_url"],
        "jwks_uri": settings["keys_url"],
        "registration_endpoint": f"{g.course.address}/register",
        "token_endpoint_auth_methods_supported": ["private_key_jwt"],
        "token_endpoint_auth_signing_alg_values_supported": ["RS256"],
        "id_token_signing_alg_values_supported": ["RS256"],
        "scopes_supported": ["openid", *SCOPES],
        "response_types_supported": ["id_token"],
        "subject_types_supported": ["public"],
        "claims_supported": ["sub", "iss", "name", "email"],
        "https://purl.imsglobal.org/spec/lti-platform-configuration": {
            "product_family_code": "test-lms",
            "version": "1",
            "messages_supported": [
                {"type": "LtiResourceLinkRequest"},
                {"type": "LtiDeepLinkingRequest"},
            ],
        },
    }


@app.post("/register")
def register():
    course = g.course
    token = bearer_token()
    with course.lock:
        require(token in course.registration_tokens, "The token is unknown, or was used.", 401)
        course.registration_tokens.remove(token)
    body = request.get_json()
    check_registration(body)

    configuration = body[TOOL_CONFIGURATION]
    launch_url = configuration["target_link_uri"]
    choose_url = launch_url
    for message in configuration.get("messages", []):
        if message.get("type") == "LtiDeepLinkingRequest":
            choose_url = message.get("target_link_uri", launch_url)
    course.register_tool(body["initiate_login_uri"], launch_url, choose_url, None, body["jwks_uri"])
    course.tool.redirect_uris = body["redirect_uris"]
    course.registration = body
    configuration = {**configuration, "deployment_id": DEPLOYMENT_ID}
    return {**body, "client_id": CLIENT_ID, TOOL_CONFIGURATION: configuration}, 201


def check_registration(body):
    for name in ("initiate_login_uri", "jwks_uri", "client_name", "scope", TOOL_CONFIGURATION):
        require(name in body, f"{name} is missing.")
    for name in ("domain", "target_link_uri", "claims"):
        require(name in body[TOOL_CONFIGURATION], f"The tool configuration has no {name}.")
    require(isinstance(body.get("redirect_uris"), list), "redirect_uris must be a list.")
    require(body.get("application_type") == "web", "application_type must be web.")
    require("id_token" in body.get("response_types", []), "response_types needs id_token.")
    for grant in ("implicit", "client_credentials"):
        require(grant in body.get("grant_types", []), f"grant_types needs {grant}.")
    method = body.get("token_endpoint_auth_method")
    require(method == "private_key_jwt", "token_endpoint_auth_method must be private_key_jwt.")


@app.get("/register-page")
def register_page():
    url = request.args["url"]
    separator = "&" if "?" in url else "?"
    return page(CLOSE_LISTENER + frame(url + separator + urlencode(g.course.registration_query())))


@control.post("/<name>")
def call(name):
    """Call a method of the platform or of its course, with the JSON body as its arguments."""
    owner = platform if name in ("reset", "start", "stop") else platform.course
    return jsonify(getattr(owner, name)(**request.get_json()))


class Server(ThreadedWSGIServer):
    request_queue_size = 1024

    def serve_in_background(self):
        self.thread = threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True)
        self.thread.start()


class Platform:
    """The platform is a course, and a port that can be closed and opened again."""

    def __init__(self, port):
        # This socket never listens. It keeps other programs off the port while the LMS is stopped.
        self.reservation = socket.socket()
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reservation.bind((HOST, port))
        self.port = self.reservation.getsockname()[1]
        self.course = Course(f"http://{HOST}:{self.port}", new_platform_key())
        self.server = None

    def reset(self):
        self.course = Course(self.course.address, self.course.key)
        self.start()

    def start(self):
        if not self.server:
            self.server = Server(HOST, self.port, app)
            self.server.serve_in_background()

    def stop(self):
        if self.server:
            self.server.shutdown()
            self.server.thread.join()
            self.server = None


if __name__ == "__main__":
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    platform = Platform(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
    platform.start()
    control_server = Server(HOST, 0, control)
    control_server.serve_in_background()
    print(platform.course.address, f"http://{HOST}:{control_server.port}", flush=True)
    sys.stdin.read()
