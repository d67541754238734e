"""The key with which the server signs what it sends to an LMS."""

import time
from collections.abc import Mapping

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from grader.digests import digest

ALGORITHM = "RS256"
KEY_BITS = 2048
_KEY_ID_LENGTH = 16
_TOKEN_SECONDS = 240
# Moodle refuses a token that was issued even a second after its own clock's time.
_BACKDATED_SECONDS = 60


def new_private_key() -> str:
    """Return a new private key, as PEM."""
    key = rsa.generate_private_key(public_exponent=65537, key_size=KEY_BITS)
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return pem.decode()


class ToolKey:
    """A private key from `new_private_key`, and the forms in which an LMS takes its public half."""

    def __init__(self, private_pem: str) -> None:
        key = serialization.load_pem_private_key(private_pem.encode(), password=None)
        assert isinstance(key, rsa.RSAPrivateKey)
        self._key = key
        public_key = key.public_key()
        self.public_pem = public_key.public_bytes(
            serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        ).decode()

        self._key_id = digest(self.public_pem)[:_KEY_ID_LENGTH]
        numbers = RSAAlgorithm.to_jwk(public_key, as_dict=True)
        self.public_jwk = {name: numbers[name] for name in ("kty", "n", "e")}
        self.public_jwk |= {"kid": self._key_id, "alg": ALGORITHM, "use": "sig"}

    def sign(self, claims: Mapping[str, object]) -> str:
        """Return a token with these claims, which is valid for a few minutes."""
        now = int(time.time())
        times = {"iat": now - _BACKDATED_SECONDS, "exp": now + _TOKEN_SECONDS}
        return jwt.encode({**claims, **times}, self._key, ALGORITHM, {"kid": self._key_id})
