"""What a webhook routine's settings say about its calls: how to verify them and what to read."""

import base64
import re
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from rota.expressions import Expression, fields_read

Scheme = Literal[
    "stripe",
    "github",
    "gitlab",
    "shopify",
    "slack",
    "standard",
    "twilio",
    "linear",
    "typeform",
    "meta",
    "zoom",
    "graph",
    "hmac",
]
Secret = Annotated[str, StringConstraints(min_length=1, max_length=1024)]

CALL_FIELDS = ("body", "headers", "query", "event_type", "content_type")


def standard_key(secret: str) -> bytes:
    """The key inside a Standard Webhooks secret. Raises ValueError if there is none."""
    encoded = secret.removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise ValueError("A Standard Webhooks secret is whsec_ followed by base64.")
    return key


class Verify(BaseModel):
    """How a routine checks that a call came from its sender."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, hide_input_in_errors=True)

    scheme: Scheme
    secrets: list[Secret] = Field(min_length=1, max_length=2, repr=False)
    """Two during a rotation; a call signed with either passes."""
    verify_token: Secret | None = Field(default=None, repr=False)
    """For meta: the token that its subscription check sends."""
    header: str | None = None
    """For hmac: the header that holds the signature of the body."""
    algorithm: Literal["sha1", "sha256", "sha512"] = "sha256"
    encoding: Literal["hex", "base64"] = "hex"
    prefix: str = Field(default="", max_length=64)
    """For hmac: what comes before the signature, such as `sha256=`."""

    @field_validator("secrets")
    @classmethod
    def _secrets_decode(cls, secrets: list[str], info: ValidationInfo) -> list[str]:
        if info.data.get("scheme") == "standard":
            for secret in secrets:
                standard_key(secret)
        return secrets

    @field_validator("header")
    @classmethod
    def _header_is_a_name(cls, header: str | None) -> str | None:
        if header is None:
            return None
        name = header.removesuffix(":").lower()
        if not re.fullmatch(r"[a-z0-9_.-]{1,128}", name):
            raise ValueError("Give only the header's name, such as X-Signature.")
        return name

    @model_validator(mode="after")
    def _options_fit_the_scheme(self) -> Self:
        if self.scheme == "hmac" and not self.header:
            raise ValueError("The hmac scheme needs the header that holds the signature.")
        if self.scheme == "meta" and not self.verify_token:
            raise ValueError("The meta scheme needs the verify_token that you gave Meta.")
        if self.scheme != "meta" and self.verify_token:
            raise ValueError("Only the meta scheme takes a verify_token.")
        options = (self.header, self.algorithm, self.encoding, self.prefix)
        if self.scheme != "hmac" and options != (None, "sha256", "hex", ""):
            raise ValueError("Only the hmac scheme takes header, algorithm, encoding and prefix.")
        return self


def _reads_a_call(expression: str) -> str:
    if unknown := sorted(fields_read(expression).difference(CALL_FIELDS)):
        raise ValueError(
            f"A call has no field {unknown[0]}; it has {', '.join(CALL_FIELDS)}. Write"
            f" body.{unknown[0]} for a field of the body, or '{unknown[0]}' for text."
        )
    return expression


CallExpression = Annotated[Expression, AfterValidator(_reads_a_call)]
"""A filter or delivery ID. One that forgets `body.` would silently match nothing."""
