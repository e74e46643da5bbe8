"""The frame around every screen: navigation, signing in, refreshing, and what to show when the API fails."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

import streamlit as st

from tailspan_core.api_client import ApiClient
from tailspan_core.config import Config
from tailspan_core.errors import (
    ConfigError,
    ForbiddenError,
    TailspanError,
    UnauthenticatedError,
    UnavailableError,
)
from tailspan_dashboard import markup
from tailspan_dashboard.screens import attribution, budgets, cache, interaction, overview, trace
from tailspan_dashboard.sign_in import SignIn
from tailspan_dashboard.view import REFRESH_SECONDS, Screen, View
from tailspan_dashboard.visit import Visit

_API_TIMEOUT_S = 60
_STATUS_TIMEOUT_S = 10


class _Page(NamedTuple):
    title: str
    draw: Callable[[Visit], None]
    refreshes: bool = True


_PAGES: Mapping[Screen, _Page] = {
    "overview": _Page("Overview", overview.draw),
    "interaction": _Page("Interaction", interaction.draw),
    "attribution": _Page("Attribution", attribution.draw),
    "trace": _Page("Trace", trace.draw, refreshes=False),
    "budgets": _Page("Budgets", budgets.draw, refreshes=False),
    "cache": _Page("Cache", cache.draw),
}


class Site:
    def __init__(self, config: Config, sign_in: SignIn) -> None:
        # Only addresses are kept, so no screen can act with a token from the configuration.
        self._api_url = config.api.base_url
        self._collector_url = config.collector.base_url
        self._gateway_url = config.gateway.base_url
        self._sign_in = sign_in
        self._needs_tokens = bool(config.access.tokens)

    def draw(self) -> None:
        pages = [
            st.Page(partial(self._open, screen), title=page.title, url_path=screen)
            for screen, page in _PAGES.items()
        ]
        home = st.Page(partial(self._open, "overview"), title="Overview", url_path="home", default=True)
        current = st.navigation([home, *pages], position="hidden")
        # Streamlit hides its menu, and the choice of theme with it, unless the menu has an item.
        about = f"Tailspan {version('tailspan')}: latency budgets for LLM products."
        icon = markup.ASSETS / "logo.svg"
        st.set_page_config(f"{current.title} · Tailspan", icon, layout="wide", menu_items={"About": about})
        markup.load_assets()
        current.run()

    def _open(self, screen: Screen) -> None:
        view = _view_of(screen)
        refreshes = _PAGES[screen].refreshes and not view.get("silence")
        st.fragment(self._draw_screen, run_every=REFRESH_SECONDS[view.refresh] if refreshes else None)(screen)

    def _draw_screen(self, screen: Screen) -> None:
        view = _view_of(screen)
        token = self._sign_in.token(st.context.cookies, st.context.headers)
        titles = {name: page.title for name, page in _PAGES.items()}
        try:
            visit = self._visit(view, token)
        except (UnauthenticatedError, ForbiddenError):
            markup.show("sign_in", view=view, refused=token is not None)
            return
        except TailspanError as error:
            markup.show("header", view=view, titles=titles, visit=None)
            trouble = "API down" if isinstance(error, UnavailableError) else "The API cannot be used"
            markup.notice("bad", f"{trouble}: the state of your interactions is unknown.", str(error))
            st.button("Try again")
            return
        visit.show("header", titles=titles)
        try:
            _PAGES[screen].draw(visit)
        except UnavailableError as error:
            markup.notice("bad", "API down: this screen could not be loaded.", str(error))
        except TailspanError as error:
            markup.notice("warn", "This view cannot be shown.", str(error))

    def _visit(self, view: View, token: str | None) -> Visit:
        # A hung API must soon replace the last figures on the screen, though a report may take longer.
        prompt = _client(self._api_url, token, _STATUS_TIMEOUT_S)
        visitor = prompt.whoami()
        if self._needs_tokens and visitor.open_access:
            raise ConfigError(
                "It asks for no token, so any visitor would be an admin. Give it `access.tokens` too."
            )
        return Visit(
            view=view,
            api=_client(self._api_url, token, _API_TIMEOUT_S),
            visitor=visitor,
            status=prompt.status(),
            budgets=prompt.budgets(),
            collector_url=self._collector_url,
            gateway_url=self._gateway_url,
        )


def _view_of(screen: Screen) -> View:
    return View.parse(screen, st.query_params.to_dict(), datetime.now(UTC))


@st.cache_resource(scope="session", on_release=ApiClient.close, show_spinner=False)
def _client(url: str, token: str | None, timeout_s: float) -> ApiClient:
    return ApiClient(url, token, timeout_s)
