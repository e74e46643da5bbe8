"""What the visitor is looking at. The URL holds all of it, so any view can be shared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self, TypeVar
from urllib.parse import urlencode

from tailspan_core.errors import InputError
from tailspan_core.windows import Window, parse_window

Screen = Literal["overview", "interaction", "attribution", "trace", "budgets", "cache"]
_Option = TypeVar("_Option", bound=str)

REFRESH_SECONDS: Mapping[str, int | None] = {"off": None, "5s": 5, "15s": 15, "1m": 60, "5m": 300}
_WINDOW = ("since", "from", "to")
_SHARED = ("interaction", "objective", *_WINDOW, "refresh")
# Anything else is dropped, so a token pasted into the address is never copied into a link.
_KNOWN = (*_SHARED, "by", "where", "id", "span", "stage", "silence", "tab", "revision")
_MAX_CHARACTERS = 1000


@dataclass(frozen=True)
class View:
    screen: Screen
    params: Mapping[str, str]
    window: Window
    complaint: str | None = None

    @classmethod
    def parse(cls, screen: Screen, query: Mapping[str, str], now: datetime) -> Self:
        """A time range that cannot be read gives the default one and a complaint."""
        params = {key: query[key][:_MAX_CHARACTERS] for key in _KNOWN if query.get(key)}
        try:
            since, start, end = (params.get(key) for key in _WINDOW)
            return cls(screen, params, parse_window(since, start, end, now))
        except InputError as error:
            kept = {key: value for key, value in params.items() if key not in _WINDOW}
            complaint = f"{error} Showing the last hour."
            return cls(screen, kept, parse_window(None, None, None, now), complaint)

    @property
    def is_live(self) -> bool:
        """Whether the window ends now."""
        return "to" not in self.params

    @property
    def refresh(self) -> str:
        return self.choice("refresh", list(REFRESH_SECONDS), "15s" if self.is_live else "off")

    def get(self, key: str) -> str | None:
        return self.params.get(key)

    def choice(self, key: str, options: Sequence[_Option], default: _Option | None = None) -> _Option:
        """The option that the URL names, or else the default, or else the first."""
        named = (option for option in options if option == self.params.get(key))
        return next(named, options[0] if default is None else default)

    def link(self, screen: Screen | None = None, **changes: object) -> str:
        """A relative address. Naming a screen keeps only what all screens share; `None` drops a parameter."""
        kept = {key: value for key, value in self.params.items() if screen is None or key in _SHARED}
        query = urlencode({key: value for key, value in (kept | changes).items() if value is not None})
        path = screen or self.screen
        return ("./" if path == "overview" else path) + (f"?{query}" if query else "")

    def link_at(self, window: Window, screen: Screen, **changes: object) -> str:
        return self.link(screen, since=None, **window.as_query(), **changes)
