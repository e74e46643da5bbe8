"""The role that a route asks of its caller. The guard has identified the caller by then."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer

from tailspan_core.access import Caller
from tailspan_core.config.access import Role

# This only puts the scheme in the OpenAPI document.
BEARER = Security(HTTPBearer(auto_error=False, description="A token from `access.tokens`."))


def _holding(*roles: Role) -> Callable[..., Awaitable[Caller]]:
    async def caller(request: Request) -> Caller:
        identified: Caller = request.state.caller
        identified.require(*roles)
        return identified

    return caller


Anyone = Annotated[Caller, Depends(_holding("ingest", "viewer", "editor"))]
Viewer = Annotated[Caller, Depends(_holding("viewer", "editor"))]
Editor = Annotated[Caller, Depends(_holding("editor"))]
