"""The budgets service: the API, with the evaluator and the tuner behind it."""

import asyncio
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from tailspan_budgets.clock import Clock, wall_clock
from tailspan_budgets.jobs import Jobs
from tailspan_budgets.routes import alerts, budgets, reports, status
from tailspan_budgets.routes.callers import BEARER
from tailspan_budgets.routes.failures import RESPONSES, handle_failures
from tailspan_budgets.routes.guard import Guard
from tailspan_budgets.routes.parameters import Turns
from tailspan_budgets.service import Service
from tailspan_budgets.tuner.routes import router as cache_router
from tailspan_core.access import require_tokens_beyond_loopback
from tailspan_core.config import Config
from tailspan_core.health import health_routes
from tailspan_core.store import Store


def create_app(config: Config, store: Store, clock: Clock = wall_clock) -> FastAPI:
    """Applies the configured budget file, so a bad one stops start-up here."""
    require_tokens_beyond_loopback(config.access, "API", config.api.listen)
    service = Service(config, store, clock)

    async def readiness() -> dict[str, str]:
        await asyncio.to_thread(store.ping)
        return {"evaluator": "leader" if service.lease.held else "standby"}

    app: FastAPI = FastAPIOffline(
        title="Tailspan API",
        version=version("tailspan"),
        lifespan=lambda _: Jobs(service).running(),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.service, app.state.turns = service, Turns()
    app.add_middleware(Guard, access=config.access, seconds=service.metrics.api_seconds)
    handle_failures(app)
    cache = cache_router(service.tuner, service.owner_of)
    for router in (reports.router, budgets.router, alerts.router, cache, status.router):
        app.include_router(router, responses=RESPONSES, dependencies=[BEARER] if config.access.tokens else [])
    app.include_router(health_routes(service.metrics.registry, readiness))
    return app
