"""Make the paths of Educoder's own machines lead into the working folder."""

import re
from pathlib import Path, PurePosixPath

_WORKSPACE_PATH = re.compile(r"/data/workspace/myshixun(?:/([^'\"\s]*))?")
# A course's data has no empty folders, so a folder that the code writes into gets this file.
_FOLDER_KEEPER = "keep.txt"
# The author's files may be this many folders below the one that was the workspace.
_MAX_DEPTH = 3


def with_relative_paths(text: str) -> str:
    """Return a text with each path in Educoder's workspace made relative."""
    return _WORKSPACE_PATH.sub(lambda match: match[1] or "./", text)


def workspace_files(text: str, folder: Path) -> dict[str, bytes]:
    """Return the data files that a text's paths need. `folder` holds the author's files."""
    files = {}
    for name in filter(None, _WORKSPACE_PATH.findall(text)):
        path = PurePosixPath(name)
        if ".." in path.parts:
            continue
        candidates = [root / path for root in [folder, *folder.parents][:_MAX_DEPTH]]
        candidates += [folder.joinpath(*path.parts[start:]) for start in range(1, len(path.parts))]
        found = next((one for one in candidates if one.is_file()), None)
        parent = path if name.endswith("/") else path.parent
        if found and found.suffix != ".py":
            files[name] = found.read_bytes()
        elif parent.parts:
            files[f"{parent}/{_FOLDER_KEEPER}"] = b""
    return files
