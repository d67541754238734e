"""The headers that limit what a browser lets a page do, and who may put it in a frame."""

from flask import Response, current_app, g, request

from grader.server.site import Site

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline';"
    " img-src 'self' data:; font-src 'self' data:; connect-src 'self'; worker-src 'self' blob:;"
    " form-action {form_targets}; base-uri 'none'; frame-ancestors {frame_ancestors}"
)


def add_security_headers(response: Response) -> Response:
    """Add the headers to a response. Only the registered LMS may frame it."""
    site: Site = current_app.extensions["site"]
    platform = site.lti.lms.state.platform if site.lti else None
    lms_sites = list(platform.sites) if platform else []

    form_targets = ["'self'"]
    if request.endpoint == "lti.choose":
        form_targets += lms_sites
    frame_ancestors = lms_sites or [g.get("other_frame_ancestor") or "'none'"]
    response.headers["Content-Security-Policy"] = _POLICY.format(
        form_targets=" ".join(form_targets), frame_ancestors=" ".join(frame_ancestors)
    )
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    response.headers.setdefault("Cache-Control", "no-store")
    return response
