"""What callers poll: their own rights, the service's state, and the gateway's policy."""

from fastapi import APIRouter

from tailspan_budgets.routes.callers import Anyone, Viewer
from tailspan_budgets.routes.parameters import Parts
from tailspan_core.records.identity import Identity
from tailspan_core.records.policy import GatewayPolicy
from tailspan_core.records.status import ServiceStatus

router = APIRouter(prefix="/api/v1", tags=["service"])


@router.get("/whoami")
async def whoami(caller: Anyone, service: Parts) -> Identity:
    """The caller's name and rights."""
    open_access = not service.config.access.tokens
    return Identity(name=caller.name, role=caller.role, owners=list(caller.owners), open_access=open_access)


@router.get("/status")
def status(_: Viewer, service: Parts) -> ServiceStatus:
    """How fresh the data and the alerts are, and anything that needs an operator."""
    return service.status()


@router.get("/policy")
def policy(_: Anyone, service: Parts) -> GatewayPolicy:
    """The stage timeouts and cache policies that gateways enforce."""
    current = service.history.current()
    return GatewayPolicy(revision=current.revision, budget=current.budget, cache=service.tuner.policies())
