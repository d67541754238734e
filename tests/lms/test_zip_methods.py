"""A zip is read only if it cannot unpack to more than is asked for."""

import io
import zipfile

import pytest

from grader.lms.archives import zip_entries


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_method_with_no_bound_is_refused(method):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        archive.writestr("level1.py", "x = 1")
    (entry,) = zip_entries(stream)
    assert "Unzip it" in str(entry.problem)
