"""The test LMS serves these to the tool's server: keys, tokens, roster, columns and scores."""

import secrets
import time
from datetime import datetime
from urllib.parse import urlencode

import jwt
from edx_classes import ACTIVITY_PROGRESS, GRADING_PROGRESS, REFUSALS, ScoreSerializer
from edx_course import CLIENT_ID, COURSE_ROLE, LEARNER, has_audience, require
from flask import Blueprint, g, jsonify, request

AGS_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/"
ROSTER_SCOPE = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"
ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
MEMBERS_TYPE = "application/vnd.ims.lti-nrps.v2.membershipcontainer+json"
LINE_ITEMS_TYPE = "application/vnd.ims.lis.v2.lineitemcontainer+json"
SCORE_TYPE = "application/vnd.ims.lis.v1.score+json"
LINE_ITEM_FILTERS = {
    "resource_link_id": "resourceLinkId",
    "resource_id": "resourceId",
    "tag": "tag",
}

services = Blueprint("services", __name__)


@services.before_request
def record_delay_and_fail():
    """Record the request, and misbehave as configured. A service has the name of its view."""
    g.course.requests.append(f"{request.method} {request.path}")
    names = [request.endpoint.removeprefix("services.")]
    if names == ["members"] and request.args.get("page") == "2":
        names.append("members_page_2")
    for name in names:
        time.sleep(g.course.options["delay"].get(name, 0))
        status = g.course.options["fail"].get(name)
        require(not status, "The test asked for this failure.", status)


def bearer_token():
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    require(scheme.lower() == "bearer", "A bearer token is needed.", 401)
    return value


def require_scope(*scopes):
    """Refuse the request unless its token has one of these scopes."""
    issued = g.course.tokens.get(bearer_token())
    require(issued, "The token is unknown or revoked.", 401)
    consumer, edx_token = issued
    try:
        allowed = consumer.check_token(edx_token, scopes)
    except REFUSALS:
        require(False, "The token has expired.", 401)
    require(allowed, f"The token needs one of the scopes {scopes}.", 403)


def require_accept(media_type):
    require(media_type in request.headers.get("Accept", ""), f"Accept {media_type}.", 406)


def one_page(items):
    """Return the page of items that was asked for, and the next page's URL or None."""
    size = g.course.options["page_size"]
    size = min(size, request.args.get("limit", size, type=int))
    page = request.args.get("page", 1, type=int)
    end = page * size
    next_url = None
    if end < len(items):
        query = urlencode({**request.args.to_dict(), "page": page + 1})
        next_url = f"{g.course.address}{request.path}?{query}"
    return items[end - size : end], next_url


def paged_response(body, media_type, next_url):
    response = jsonify(body)
    response.content_type = media_type
    if next_url:
        response.headers["Link"] = f'<{next_url}>; rel="next"'
    return response


@services.get("/keys")
def keys():
    return g.course.key.get_public_jwk()


@services.post("/token")
def token():
    consumer = g.course.consumer()
    answer = consumer.access_token(request.form.to_dict())
    check_assertion()
    # edX's tokens of the same second are equal, so one could not be revoked alone.
    bearer = secrets.token_hex(16)
    g.course.tokens[bearer] = (consumer, answer["access_token"])
    return {**answer, "access_token": bearer}


def check_assertion():
    """Check what the specification asks for. edX has checked only the signature and the times."""
    require(request.form["client_assertion_type"] == ASSERTION_TYPE, "Wrong assertion type.")
    claims = jwt.decode(request.form["client_assertion"], options={"verify_signature": False})
    for name in ("iss", "sub", "aud", "iat", "exp", "jti"):
        require(name in claims, f"The assertion has no {name}.")
    require(claims["sub"] == CLIENT_ID, "The assertion's sub must be the client id.")
    token_url = g.course.get_settings()["token_url"]
    require(has_audience(claims, token_url), "The assertion's aud must be the token URL.")
    with g.course.lock:
        require(claims["jti"] not in g.course.assertion_ids, "This jti was used before.")
        g.course.assertion_ids.add(claims["jti"])


@services.get("/members")
def members():
    require_scope(ROSTER_SCOPE)
    require_accept(MEMBERS_TYPE)
    options = g.course.options
    require(options["has_roster"], "The roster is turned off.", 403)
    users, next_url = one_page(list(g.course.users.values()))
    if options["next_page_url"] and "page" not in request.args:
        next_url = options["next_page_url"]
    body = {
        "id": request.url,
        "context": {"id": options["course_id"], "title": options["course_title"]},
        "members": [member(user) for user in users],
    }
    return paged_response(body, MEMBERS_TYPE, next_url)


def member(user):
    """Describe a user as Moodle's roster does. Only main course roles have short names."""
    fields = {
        "status": user.status,
        "roles": [role.removeprefix(COURSE_ROLE) for role in user.roles],
        "user_id": user.sub,
        "lis_person_sourcedid": user.number,
        "name": user.name,
        "email": user.email,
        "ext_user_username": user.username,
    }
    return {name: value for name, value in fields.items() if value != ""}


@services.get("/lineitems")
def lineitems():
    require_scope(AGS_SCOPE + "lineitem", AGS_SCOPE + "lineitem.readonly")
    require_accept(LINE_ITEMS_TYPE)
    require(request.args.get("type_id") == "1", "The URL has lost its query.")
    columns = [link.column for link in list(g.course.links.values()) if link.column]
    for parameter, field in LINE_ITEM_FILTERS.items():
        if parameter in request.args:
            columns = [column for column in columns if column[field] == request.args[parameter]]
    columns, next_url = one_page(columns)
    return paged_response(columns, LINE_ITEMS_TYPE, next_url)


@services.post("/lineitems/<int:number>/lineitem/scores")
def scores(number):
    course = g.course
    require_scope(AGS_SCOPE + "score")
    require(request.args.get("type_id") == "1", "The URL has lost its query.")
    require(request.mimetype == SCORE_TYPE, f"Send {SCORE_TYPE}.", 415)
    link = course.links.get(number)
    require(link and link.column, "There is no such column.", 404)
    body = request.get_json()
    score = checked_score(body)
    sub = score["user_id"]
    user = course.users.get(sub)
    require(user and LEARNER in user.roles, "Only a learner can have a score.")

    second = int(score["timestamp"].timestamp())
    with course.lock:
        last_second = course.stamps.get((number, sub), -1)
        require(second > last_second, "A score with this stamp or a later one exists.", 409)
        course.stamps[number, sub] = second
        course.grades[number][sub] = grade(score, link.column["scoreMaximum"])
        course.scores.append({**body, "link": number})
        if course.options["lose_replies"] > 0:
            course.options["lose_replies"] -= 1
            return {"error": "The test asked to lose this reply."}, 504
    return "", 200


def checked_score(body):
    serializer = ScoreSerializer(data=body)
    require(serializer.is_valid(), serializer.errors)
    score = serializer.validated_data
    # edX's serializer lets these through.
    require(score["activity_progress"] in ACTIVITY_PROGRESS, "Unknown activityProgress.")
    require(score["grading_progress"] in GRADING_PROGRESS, "Unknown gradingProgress.")
    require((score["score_given"] or 0) >= 0, "scoreGiven is negative.")
    require(datetime.fromisoformat(body["timestamp"]).tzinfo, "The stamp has no time zone.")
    return score


def grade(score, maximum):
    """Scale a score to its column, as Moodle does. None erases the grade."""
    if score["score_given"] is None or score["grading_progress"] != "FullyGraded":
        return None
    return round(min(score["score_given"] * maximum / score["score_maximum"], maximum), 5)
