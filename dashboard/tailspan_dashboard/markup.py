"""Every word that came from a span, a budget or the URL reaches the page through these escaping templates.

Streamlit reads its own labels and messages as Markdown, so those hold only the dashboard's own words.
"""

from base64 import b64encode
from functools import cache
from pathlib import Path

import streamlit as st
from jinja2 import Environment, PackageLoader, StrictUndefined
from streamlit.delta_generator import DeltaGenerator

from tailspan_core.wording import format_percentile
from tailspan_dashboard import states, units

ASSETS = Path(__file__).with_name("assets")


def render(template: str, **context: object) -> str:
    return _environment().get_template(f"{template}.html").render(context)


def show(template: str, **context: object) -> None:
    _place(render(template, **context))


def notice(tone: states.Tone, title: str, text: str | None = None) -> None:
    _part("notice", tone, title, text)


def empty(text: str) -> None:
    _part("empty", text)


def link_button(text: str, link: str) -> None:
    with st.container(width="content"):
        _part("link_button", text, link)


def card(key: str, title: str | None = None, caption: str | None = None) -> DeltaGenerator:
    """A panel for charts and widgets that looks like the templates' own."""
    panel = st.container(key=f"card-{key}", height="stretch")
    if title:
        with panel:
            _part("heading", title, caption)
    return panel


def load_assets() -> None:
    for sheet in ("base.css", "screens.css"):
        st.html(ASSETS / sheet)
    script = (ASSETS / "links.js").read_text(encoding="utf-8")
    st.html(f'<span id="ts-links"></span><script>{script}</script>', unsafe_allow_javascript=True)


def _part(macro: str, *arguments: object) -> None:
    _place(getattr(_environment().get_template("parts.html").module, macro)(*arguments))


def _place(html: str) -> None:
    st.html(f'<div class="ts">{html}</div>')


def _along(value: float, scale: float) -> str:
    """A CSS length for a value on a track whose end is `scale`."""
    return f"{min(max(value / scale, 0), 1) if scale > 0 else 0:.3%}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    figures = (units.ms, units.percent, units.count, units.waiting, units.age, units.instant, units.period)
    environment.filters |= {figure.__name__: figure for figure in figures}
    environment.filters |= {"along": _along, "percentile": format_percentile}
    logo = b64encode((ASSETS / "logo.svg").read_bytes()).decode()
    environment.globals |= {"states": states, "logo": f"data:image/svg+xml;base64,{logo}"}
    environment.globals["ui"] = environment.get_template("parts.html").module
    return environment
