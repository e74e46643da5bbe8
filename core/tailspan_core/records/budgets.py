"""Budgets as the API gives and takes them, and their history."""

from datetime import datetime
from typing import Annotated

from pydantic import ConfigDict, Field, StringConstraints

from tailspan_core.budget import Budget, Interaction, Name
from tailspan_core.records.base import Record
from tailspan_core.records.report import Report
from tailspan_core.sections import Section

MAX_REVISION = 2**53
RevisionNumber = Annotated[int, Field(ge=0, le=MAX_REVISION)]


class Budgets(Record):
    """The budgets at one revision. Revision 0 is the empty start."""

    revision: int
    interactions: tuple[Interaction, ...]

    @property
    def budget(self) -> Budget:
        return Budget(interactions=self.interactions)


class _Body(Section):
    # FastAPI warns about a request body whose model is built on first use.
    model_config = ConfigDict(defer_build=False)


class Draft(Budget, _Body):
    """Budgets that are not saved."""


class Change(_Body):
    """Who makes a change, and why. Where tokens are in use, the author is always the token's name."""

    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
    author: Name | None = None


class Edit(Change, Draft):
    revision: RevisionNumber = Field(description="The revision that the edit started from.")


class Revert(Change):
    to: RevisionNumber = Field(description="The revision whose budgets come back.")
    revision: RevisionNumber = Field(description="The current revision, as the caller knows it.")


class Revision(Record):
    revision: int
    at: datetime
    author: str
    reason: str
    source: str = Field(description="`api`, `revert` or `file`.")
    changed: list[str] = Field(description="The interactions that were added, changed or removed.")
    diff: str


class Saved(Record):
    """An edit that changes nothing makes no revision, and has an empty `diff`."""

    revision: int
    diff: str


class Preview(Record):
    """The changed interactions' traffic, judged by the current budgets and by unsaved ones."""

    revision: int
    diff: str
    before: Report
    after: Report


class History(Record):
    revisions: list[Revision] = Field(description="Newest first.")
