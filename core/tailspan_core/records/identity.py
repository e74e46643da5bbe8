"""Who the API takes a caller for."""

from pydantic import Field

from tailspan_core.config.access import Role
from tailspan_core.records.base import Record


class Identity(Record):
    name: str
    role: Role
    owners: list[str] = Field(
        description="An editor may change only these owners' interactions; all if empty."
    )
    open_access: bool = Field(description="No tokens are configured, so the local user is an admin.")
