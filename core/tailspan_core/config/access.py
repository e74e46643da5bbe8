"""The `access` section: tokens for the API, the dashboard and the collector."""

from typing import Literal

from pydantic import Field, SecretStr

from tailspan_core.sections import Section

Role = Literal["viewer", "editor", "admin", "ingest"]


class AccessToken(Section):
    token: SecretStr = Field(min_length=1)
    role: Role
    name: str | None = None  # the author of this token's edits
    owners: tuple[str, ...] = ()  # an editor may change only these owners' budgets; all if empty


class AccessConfig(Section):
    tokens: tuple[AccessToken, ...] = ()

    @property
    def ingest_token(self) -> str | None:
        """What the gateway presents when it sends spans and polls its policy."""
        return next((entry.token.get_secret_value() for entry in self.tokens if entry.role == "ingest"), None)
