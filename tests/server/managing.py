"""Use the pages that change a class's setup over HTTP, as their forms do."""

import html
import io
import re
import urllib.request
import zipfile
from pathlib import Path

from ..lms.downloads import table
from .staff import Staff, text_of

RIGHT = "def double(n): return n + n"
WRONG = "def double(n): return n * n"


def zipped(files):
    """A zip of these files, or of all in a folder."""
    if isinstance(files, Path):
        paths = [path for path in files.rglob("*") if path.is_file()]
        files = {path.relative_to(files.parent).as_posix(): path.read_bytes() for path in paths}
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def error_at(reply, name):
    """The error that a refused form shows at a field."""
    assert reply.status == 422
    found = re.search(rf'(?s)id="about-{name}"><small class="bad">(.*?)</small>', reply.text)
    return html.unescape(re.sub("<.*?>", "", found[1]))


class Teacher(Staff):
    def __init__(self, served):
        super().__init__(served, (served.folder / "out/teacher-code.txt").read_text().strip())

    def upload(self, path, **fields):
        """Posts a form with files, each given as its name and its content."""
        parts = []
        for name, value in fields.items():
            file, content = value if isinstance(value, tuple) else ("", str(value))
            head = f'Content-Disposition: form-data; name="{name}"'
            head += f'; filename="{file}"' if file else ""
            content = content if isinstance(content, bytes) else content.encode()
            parts.append(f"--BOUND\r\n{head}\r\n\r\n".encode() + content + b"\r\n")
        headers = {"Content-Type": "multipart/form-data; boundary=BOUND"}
        return self.served.ask(path, self.code, b"".join(parts) + b"--BOUND--\r\n", "POST", headers)

    def edit(self, assignment, **changes):
        """Posts an assignment's form as it is filled in, but for these fields."""
        path = f"/teacher/assignments/{assignment}"
        return self.post(path, **(self.form_of(path) | changes))

    def form_of(self, path):
        form = self.get(path).text.partition("<main>")[2]
        fields = {"levels": re.findall(r'name="levels" value="(\w+)" checked', form)}
        for tag in re.findall("<input[^>]*>", form):
            name = re.search('name="(.*?)"', tag)[1]
            if "checkbox" not in tag and name not in ("csrf", "token"):
                fields[name] = html.unescape(re.search('value="(.*?)"', tag)[1])
            elif name in ("in_order", "line_search") and " checked" in tag:
                fields[name] = "on"
        for name, options in re.findall('<select[^>]*name="(.*?)"(.*?)</select>', form):
            fields[name] = re.search('value="([^"]*)" selected', options)[1]
        return fields

    def put(self, files, into=1, name="work.zip", **fields):
        download = (name, zipped(files))
        return self.upload("/teacher/files/upload", into=into, download=download, **fields)

    def bytes_of(self, path, body=None):
        headers = {"Authorization": f"Bearer {self.code}"}
        request = urllib.request.Request(self.served.address.rstrip("/") + path, body, headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return reply.read()

    def totals(self):
        """Each student's total, by their id or else their name."""
        path = self.served.folder / "downloaded.csv"
        path.write_bytes(self.bytes_of("/teacher/grades.csv"))
        return {row["student_id"] or row["name"]: row["total"] for row in table(path)}

    def log(self):
        page = self.get("/teacher/changes")
        return text_of(page._replace(text=page.text.partition('id="changes"')[2]))

    def refusal_to_undo(self, change):
        reply = self.post(f"/teacher/changes/{change}/undo")
        assert reply.status == 409
        return text_of(reply)
