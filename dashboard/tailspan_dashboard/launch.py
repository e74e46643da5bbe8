"""Starts the dashboard: Streamlit as an ASGI app, behind the guard, on the services' own server."""

from urllib.parse import urlsplit

import streamlit as st
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import ASGIApp
from streamlit.web.bootstrap import load_config_options

from tailspan_core.access import require_tokens_beyond_loopback
from tailspan_core.config import Config
from tailspan_core.listeners import bind
from tailspan_core.serving import serve
from tailspan_dashboard import colours
from tailspan_dashboard.guard import Guard
from tailspan_dashboard.sign_in import SignIn
from tailspan_dashboard.site import Site

_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.allowedOrigins": [],
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "minimal",
    "global.developmentMode": False,
    "logger.enableRich": False,
    "logger.level": "warning",
    "runner.postScriptGC": False,
    "server.enableAgentApi": False,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": 1,
    "theme.baseFontSize": 15,
    "theme.baseRadius": "7px",
    "theme.showWidgetBorder": True,
    "theme.light.backgroundColor": "#f7f8fb",
    "theme.light.borderColor": "#dcdfe8",
    "theme.light.primaryColor": colours.ACCENT,
    "theme.light.secondaryBackgroundColor": "#ffffff",
    "theme.light.textColor": "#1b2030",
    "theme.dark.backgroundColor": "#0e1016",
    "theme.dark.borderColor": "#303645",
    "theme.dark.primaryColor": "#6f77f2",
    "theme.dark.secondaryBackgroundColor": "#171a22",
    "theme.dark.textColor": "#e6e9f0",
}


def run(config: Config) -> None:
    """Blocks until SIGTERM or SIGINT."""
    require_tokens_beyond_loopback(config.access, "dashboard", config.dashboard.listen)
    listener = bind(config.dashboard.listen)
    serve([(_create_app(config), listener)], websockets=True)


def _create_app(config: Config) -> ASGIApp:
    public = urlsplit(config.dashboard.base_url)
    origin, prefix = f"{public.scheme}://{public.netloc}", public.path.rstrip("/")
    load_config_options(_OPTIONS | {"server.baseUrlPath": prefix, "server.corsAllowedOrigins": [origin]})
    has_tokens = bool(config.access.tokens)
    sign_in = SignIn(f"tailspan-{config.dashboard.listen.port}", prefix, https_only=public.scheme == "https")
    return st.App(
        Site(config, sign_in).draw,
        routes=[Route("/healthz", _alive), Route("/readyz", _alive), *sign_in.routes()],
        middleware=[Middleware(Guard, has_tokens=has_tokens, public_origin=origin)],
    )


async def _alive(_request: Request) -> JSONResponse:
    """The dashboard is ready without the API too: it then has to say that the API is down."""
    return JSONResponse({"status": "ok"})
