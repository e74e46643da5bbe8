"""The `access` section: tokens for the API, the dashboard and the collector."""

import re
from typing import Literal, Self

from pydantic import SecretStr, field_validator, model_validator

from tailspan_core.budget import Name, OneOrMore
from tailspan_core.sections import Section, problem

Role = Literal["viewer", "editor", "admin", "ingest"]


class AccessToken(Section):
    token: SecretStr
    role: Role
    name: Name | None = None  # the author of this token's edits
    owners: OneOrMore = ()  # an editor may change only these owners' budgets; all if empty

    @field_validator("token")
    @classmethod
    def _fit_for_a_header(cls, token: SecretStr) -> SecretStr:
        text = token.get_secret_value().strip()
        if not re.fullmatch(r"[!-~]+", text):
            raise ValueError("expected ASCII letters, digits and punctuation, with no spaces")
        return SecretStr(text)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.owners and self.role != "editor":
            raise problem(
                f"only an editor can be limited to owners, and this token's role is {self.role}", "owners"
            )
        return self


class AccessConfig(Section):
    tokens: tuple[AccessToken, ...] = ()

    @property
    def ingest_token(self) -> str | None:
        """What the gateway presents when it sends spans and polls its policy."""
        return next((entry.token.get_secret_value() for entry in self.tokens if entry.role == "ingest"), None)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for index, entry in enumerate(self.tokens):
            if any(entry.token == earlier.token for earlier in self.tokens[:index]):
                raise problem("this token is given twice: each role needs its own", "tokens", index)
        return self
