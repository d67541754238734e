"""Put a course's large data files in a working folder, and again in its `data/` subfolder.

`linked` maps the name of each large file or folder to its path in the course.
"""

import os
import shutil


def link(folder: str, linked: dict[str, str]) -> None:
    """Make symbolic links to the data, for a process that cannot write through a link."""
    for name, source in linked.items():
        os.makedirs(f"{folder}/data", exist_ok=True)
        os.symlink(source, f"{folder}/{name}")
        os.symlink(source, f"{folder}/data/{name}")


def copy(folder: str, linked: dict[str, str]) -> None:
    """Copy the data, for a process that could change the course's own files through a link."""
    for name, source in linked.items():
        os.makedirs(f"{folder}/data", exist_ok=True)
        at_top = f"{folder}/{name}"
        in_data = f"{folder}/data/{name}"
        if os.path.isdir(source):
            shutil.copytree(source, at_top)
            shutil.copytree(at_top, in_data, copy_function=os.link)
        else:
            shutil.copyfile(source, at_top)
            os.link(at_top, in_data)
