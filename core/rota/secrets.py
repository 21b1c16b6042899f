"""Secrets at rest: sealed where Rota must read them again, hashed where it need not."""

import base64
import hashlib
import secrets
from collections.abc import Sequence

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from pydantic import SecretStr


class WrongKey(Exception):
    def __init__(self) -> None:
        super().__init__("A stored secret was sealed with a key that ROTA_SECRET_KEY lacks.")


class Secrets:
    """Seals with the first key, and opens with any."""

    def __init__(self, keys: Sequence[SecretStr]) -> None:
        digests = (hashlib.sha256(key.get_secret_value().encode()).digest() for key in keys)
        self._keys = MultiFernet([Fernet(base64.urlsafe_b64encode(each)) for each in digests])

    def seal(self, text: str) -> str:
        return self._keys.encrypt(text.encode()).decode()

    def open(self, sealed: str) -> str:
        try:
            return self._keys.decrypt(sealed.encode()).decode()
        except InvalidToken:
            raise WrongKey from None


def new_token(prefix: str = "") -> str:
    return prefix + secrets.token_urlsafe(32)


def hashed(token: str) -> str:
    """Tokens are long and random, so a fast hash is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
