"""Keep ready the host processes whose children run code.

This module is quick to import, so that a fork server can load NumPy while the grader does.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from grader.errors import SandboxUnavailable
from grader.files import cache_folder
from grader.sandbox.python_process import ForkServerProcess, cannot_confine_error, library_folders
from grader.sandbox.unconfined_process import UnconfinedProcess

# "off" never confines. The others differ in what they do on a machine that cannot confine code:
# - "preferred" uses a plain process.
# - "required" refuses to run the code.
# - "or-nobody" accepts an unprivileged user, which is enough in a throwaway container.
Confinement = Literal["off", "preferred", "required", "or-nobody"]
# A process that has loaded some libraries, and that provides one child at a time.
Host = ForkServerProcess | UnconfinedProcess
# A host's preloaded modules, and the name of its extension.
_HostKey = tuple[tuple[str, ...], str]
_NOBODY_UID = 65534


class Sandbox:
    """Keeps a host ready for each set of libraries that submissions use.

    A confined child cannot read the `hidden_paths`, nor the grader's cache. `linked` gives the name
    and path of each large file or folder of the course's data. Those are not sent to a child.
    """

    def __init__(
        self, confinement: Confinement, hidden_paths: Iterable[Path], linked: dict[str, str]
    ) -> None:
        self.linked = linked
        self.confinement = confinement
        self.is_confined = confinement != "off"
        self._hidden = [os.path.realpath(path) for path in (*hidden_paths, cache_folder())]
        self._hosts: dict[_HostKey, Host] = {}
        # A fork server that was started ahead, and has not yet been told what to load.
        self.spare_server: ForkServerProcess | None = None
        if self.is_confined and sys.platform != "linux":
            self.fall_back(cannot_confine_error())

    def start_host(self, modules: tuple[str, ...], extension: str = "") -> Host:
        """Return a host that loads `modules`. Start it if need be, and do not wait for it.

        A host has one child at a time. `extension` names a module: see child_plugins.py.
        """
        key = (modules, extension)
        host = self._hosts.get(key)
        if host is not None and host.process.returncode is None:
            return host

        if self.is_confined:
            host = self.spare_server or ForkServerProcess()
            self._hosts[key] = host
            self.spare_server = None
            user = self._fallback_user(key)
            host.call_main(modules, extension, self.linked, library_folders(), self._hidden, user)
        else:
            host = UnconfinedProcess()
            self._hosts[key] = host
            host.call_main(modules, extension, self.linked)
        return host

    def _fallback_user(self, key: _HostKey) -> int:
        """Return the user that a host's children run as without Landlock, or 0 if there is none.

        Each host has another user, so that children that run at the same time cannot read each
        other's files.
        """
        if self.confinement != "or-nobody":
            return 0
        return _NOBODY_UID - list(self._hosts).index(key)

    def fall_back(self, error: Exception) -> None:
        """Go on unconfined, if confinement is unavailable and only preferred. Otherwise raise.

        The commands read `is_confined`, and tell the user.
        """
        if not isinstance(error, SandboxUnavailable) or self.confinement != "preferred":
            raise error
        self.close()
        self.is_confined = False

    def close(self) -> None:
        """Stop every host."""
        while self._hosts:
            _key, host = self._hosts.popitem()
            host.close()
