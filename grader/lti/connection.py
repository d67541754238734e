"""All that the server needs to talk with one registered platform."""

from grader.lti.http_client import HttpClient
from grader.lti.id_tokens import IdTokenReader
from grader.lti.logins import Logins
from grader.lti.records import Platform
from grader.lti.services import LmsServices
from grader.lti.tool_key import ToolKey


class PlatformConnection:
    """Holds a platform's keys, tokens and launches. A changed platform gets a new one."""

    def __init__(self, platform: Platform, key: ToolKey) -> None:
        http = HttpClient(platform.origins)
        self.platform = platform
        self.id_tokens = IdTokenReader(platform, http)
        self.logins = Logins(platform, self.id_tokens)
        self.services = LmsServices(platform, key, http)
