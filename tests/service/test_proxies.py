"""The example files for Caddy and nginx, run by those programs on loopback."""

import json
import os
import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import httpx
import psutil
import pytest

from ..corpus import ROOT
from ..server.managing import RIGHT, zipped
from ..server.serving import Served
from ..server.staff import value_of
from ..support import needs_sandbox, slow, tiny_course, wait_until, write

pytestmark = [needs_sandbox, slow]
EXAMPLES = ROOT / "docs/examples/service"
NAME = "grader.example.edu"
MB = 2**20
# This stands for /etc/nginx/nginx.conf, which includes the example.
NGINX_MAIN = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    include grader.conf;
}
"""


class Site(NamedTuple):
    served: Served
    https: str
    http: str


class LoopbackTransport(httpx.HTTPTransport):
    """Sends each request to this machine, and checks the certificate against the site's name."""

    def handle_request(self, request):
        assert request.url.host == NAME
        local = httpx.Request(
            request.method,
            request.url.copy_with(host="127.0.0.1"),
            headers=request.headers,
            stream=request.stream,
            extensions=request.extensions | {"sni_hostname": NAME},
        )
        return super().handle_request(local)


def find_program(name):
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not path:
        if os.environ.get("CI"):
            pytest.fail(f"CI must install {name}")
        pytest.skip(f"{name} is not on PATH")
    return path


@contextmanager
def reserved_port():
    """Yield a port that no other test is given, and on which a proxy can still listen."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def example(name, replacements):
    text = (EXAMPLES / name).read_text()
    for old, new in replacements.items():
        assert old in text, old
        text = text.replace(old, new)
    return text


def caddy_arguments(folder, common, http_port, https_port):
    ports = {
        "http_port 80": f"http_port {http_port}",
        "https_port 443": f"https_port {https_port}\n\tdefault_bind 127.0.0.1",
    }
    write(folder, {"Caddyfile": example("Caddyfile", common | ports)})
    return ["run", "--config", "Caddyfile"]


def nginx_arguments(folder, common, http_port, https_port):
    # Not every machine has IPv6, so a second loopback address stands for it.
    ports = {
        "listen 80": f"listen 127.0.0.1:{http_port}",
        "listen 443": f"listen 127.0.0.1:{https_port}",
        "listen [::]:80": f"listen 127.0.0.2:{http_port}",
        "listen [::]:443": f"listen 127.0.0.2:{https_port}",
    }
    write(folder, {"grader.conf": example("nginx.conf", common | ports), "main.conf": NGINX_MAIN})
    return ["-p", folder, "-c", "main.conf", "-e", "stderr"]


def listening_addresses(process):
    assert process.poll() is None, "The proxy has stopped."
    connections = psutil.Process(process.pid).net_connections()
    return {one.laddr for one in connections if one.status == psutil.CONN_LISTEN}


@pytest.fixture(scope="module", params=["caddy", "nginx"])
def site(request, tmp_path_factory):
    program = find_program(request.param)
    folder = tmp_path_factory.mktemp(request.param)
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem"
    make += f" -out chain.pem -subj /CN={NAME} -addext subjectAltName=DNS:{NAME}"
    subprocess.run(
        [find_program("openssl"), *make.split()], cwd=folder, check=True, capture_output=True
    )
    tiny_course(folder / "course")
    write(folder, {"roster.csv": "id,name\n01,Ann\n"})

    with ExitStack() as stack:
        http_port = stack.enter_context(reserved_port())
        https_port = stack.enter_context(reserved_port())
        address = f"https://{NAME}:{https_port}"
        flags = ("--out", "out", "--course", "course", "--roster", "roster.csv", "--jobs", "1")
        served = stack.enter_context(Served(folder, *flags, "--proxy", address))

        common = {"127.0.0.1:8000": f"127.0.0.1:{served.port}", "/etc/ssl/grader": str(folder)}
        make_arguments = caddy_arguments if request.param == "caddy" else nginx_arguments
        command = [program, *make_arguments(folder, common, http_port, https_port)]
        proxy = stack.enter_context(subprocess.Popen(command, cwd=folder, env={"HOME": folder}))
        stack.callback(proxy.kill)
        ports = {http_port, https_port}
        wait_until(lambda: {one.port for one in listening_addresses(proxy)} >= ports)
        for listener in listening_addresses(proxy):
            assert listener.ip.startswith("127.") and listener.port in ports
        yield Site(served, address, f"http://{NAME}:{http_port}")


@pytest.fixture
def client(site):
    trust = ssl.create_default_context(cafile=site.served.folder / "chain.pem")
    transport = LoopbackTransport(verify=trust)
    with httpx.Client(base_url=site.https, transport=transport, timeout=200) as client:
        yield client


def sign_in(site, client, who):
    """Sign in as a browser does, and return the headers that the page's script then sends."""
    form = {"code": site.served.codes[who], "csrf": value_of(client.get("/sign-in"), "csrf")}
    reply = client.post("/sign-in", data=form, headers={"Origin": site.https})
    assert reply.status_code == 303 and "Secure" in reply.headers["Set-Cookie"]
    page = client.get("/sign-in")
    return {"Origin": site.https, "X-CSRF-Token": value_of(page, "csrf")}


def test_a_student_signs_in_and_evaluates(site, client):
    headers = sign_in(site, client, "01")
    assert client.get("/", follow_redirects=True).url == f"{site.https}/levels/level1"
    reply = client.post("/api/levels/1/attempts", json={"code": RIGHT}, headers=headers)
    assert reply.json()["score"] == 100
    assert client.get(reply.headers["Location"], headers=headers).status_code in (200, 202)


def test_a_request_from_another_sites_page_is_refused(site, client):
    headers = sign_in(site, client, "01")
    for origin, status in [("https://other.example", 403), (site.https, 200)]:
        draft = {"code": "# draft"}
        reply = client.put("/api/levels/1/draft", json=draft, headers=headers | {"Origin": origin})
        assert reply.status_code == status


def test_a_student_uploads_a_large_notebook(site, client):
    output = {"output_type": "stream", "name": "stdout", "text": "." * 24 * MB}
    cell = {"cell_type": "code", "metadata": {}, "source": RIGHT, "outputs": [output]}
    notebook = json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]})
    headers = sign_in(site, client, "01")
    reply = client.post("/api/levels/1/upload?name=a.ipynb", content=notebook, headers=headers)
    assert RIGHT in reply.json()["code"]


def test_the_teacher_uploads_far_more_than_a_student_may(site, client):
    headers = sign_in(site, client, "teacher")
    download = {"download": ("work.zip", zipped({"01.py": RIGHT, "video.mp4": bytes(60 * MB)}))}
    reply = client.post("/teacher/files/upload", data={"into": 1}, files=download, headers=headers)
    assert reply.status_code == 303 and reply.headers["Location"].startswith("/teacher/proposed/")


def test_every_redirect_stays_on_the_public_address(site, client):
    page = client.get("/levels/level1", follow_redirects=True)
    assert (page.url.scheme, page.url.path) == ("https", "/sign-in")
    sign_in(site, client, "teacher")
    assert client.get("/teacher", follow_redirects=True).url == f"{site.https}/teacher/"


def test_plain_http_leads_to_https(site, client):
    reply = client.get(f"{site.http}/levels/level1")
    assert (reply.status_code, reply.headers["Location"]) == (308, f"https://{NAME}/levels/level1")


def test_the_health_check_is_open_to_anyone(client):
    assert client.get("/health").json() == {"status": "ok"}
