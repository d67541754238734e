"""edX's platform classes, made ready to run without edX. They are AGPL: import, never copy."""

import secrets
import threading

import django
import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from django.conf import settings

settings.configure(
    PLATFORM_NAME="Test LMS",
    USE_TZ=True,
    USE_I18N=False,
    OPENEDX_TELEMETRY=[],
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "lti_consumer"],
    # edX keeps each launch in this cache. By default it holds only 300.
    CACHES={
        "default": {
            "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
            "OPTIONS": {"MAX_ENTRIES": 100_000},
        }
    },
)
django.setup()

# ruff: noqa: E402 (edX can be imported only after Django is set up)
from lti_consumer.data import Lti1p3LaunchData
from lti_consumer.lti_1p3.constants import LTI_1P3_ACCESS_TOKEN_SCOPES
from lti_consumer.lti_1p3.consumer import LtiAdvantageConsumer
from lti_consumer.lti_1p3.exceptions import Lti1p3Exception
from lti_consumer.lti_1p3.extensions.rest_framework.serializers import (
    LtiAgsScoreSerializer,
    LtiDlLtiResourceLinkSerializer,
)
from lti_consumer.lti_1p3.key_handlers import PlatformKeyHandler, ToolKeyHandler
from lti_consumer.models import LtiAgsScore

LaunchData = Lti1p3LaunchData
ScoreSerializer = LtiAgsScoreSerializer
LinkSerializer = LtiDlLtiResourceLinkSerializer
SCOPES = LTI_1P3_ACCESS_TOKEN_SCOPES
ACTIVITY_PROGRESS = [value for value, _ in LtiAgsScore.ACTIVITY_PROGRESS_CHOICES]
GRADING_PROGRESS = [value for value, _ in LtiAgsScore.GRADING_PROGRESS_CHOICES]
REFUSALS = (Lti1p3Exception, jwt.PyJWTError)


def new_platform_key():
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    return PlatformKeyHandler(key, kid=secrets.token_hex(8))


class Consumer(LtiAdvantageConsumer):
    """This consumer names its services in a deep-linking launch too, as Moodle does."""

    def get_lti_launch_message(self, include_extra_claims=True, **options):
        return super().get_lti_launch_message(include_extra_claims=True, **options)


class ToolKeys(ToolKeyHandler):
    """The tool's keys are fetched once, and again only when a signature does not match."""

    def __init__(self, public_key, keys_url):
        super().__init__(public_key=public_key, keyset_url=keys_url)
        self.cached = None
        self.lock = threading.Lock()

    def _get_keyset(self):
        with self.lock:
            if not self.cached:
                self.cached = super()._get_keyset()
            return self.cached

    def validate_and_decode(self, token):
        try:
            return super().validate_and_decode(token)
        except jwt.InvalidSignatureError:
            with self.lock:
                self.cached = None
            return super().validate_and_decode(token)
