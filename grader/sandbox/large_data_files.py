"""Put a course's large data in a working folder, and in its `data/`."""

import os
import shutil


def link(folder: str, linked: dict[str, str]) -> None:
    """For a process that cannot write through a link."""
    for name, path in linked.items():
        os.makedirs(f"{folder}/data", exist_ok=True)
        os.symlink(path, f"{folder}/{name}")
        os.symlink(path, f"{folder}/data/{name}")


def copy(folder: str, linked: dict[str, str]) -> None:
    """For one that could, and so spoil the course's own."""
    for name, path in linked.items():
        os.makedirs(f"{folder}/data", exist_ok=True)
        first, second = f"{folder}/{name}", f"{folder}/data/{name}"
        if os.path.isdir(path):
            shutil.copytree(shutil.copytree(path, first), second, copy_function=os.link)
        else:
            os.link(shutil.copyfile(path, first), second)
