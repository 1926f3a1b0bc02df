"""Renders one HTML file that needs nothing else: styles, scripts and data are all inside it.

A template extends `base.html`. `{{ chart(figure, "what it shows") }}` draws a Plotly figure, given
as `{"data": [...], "layout": {...}}`, in the shared theme.
"""

import html
import logging
import os
from functools import cache
from typing import Any

import jinja2
import msgspec
import numpy as np
from markupsafe import Markup

from cabcast.filesystem import locate

log = logging.getLogger(__name__)

INK = "#17202e"
MUTED = "#5d6878"
BLUE = "#1f5fbf"
AMBER = "#c9700a"
RED = "#c23b3b"
# Distinct to most colour-blind readers too.
PALETTE = (BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6f4fb3", "#7a8494")


def render_page(template: str, **context: object) -> str:
    """Text in `context` is escaped. Arrays become lists in `tojson`, and NaN becomes null."""
    return _load_templates().get_template(template).render(context)


def save_page(page: str, path: str | os.PathLike[str]) -> None:
    locate(path).write_bytes(page.encode())
    log.info("Wrote %s", path)


def escape_label(text: str) -> str:
    """Users' text for a chart's name, title, tick or hover, where Plotly reads tags and `%{}`."""
    return html.escape(text, quote=False).replace("%", "&#37;")


@cache
def _load_templates() -> jinja2.Environment:
    from plotly.offline import get_plotlyjs

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cabcast.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies.update({"json.dumps_function": _dump_json, "json.dumps_kwargs": {}})
    environment.globals.update(
        plotly_js=Markup(get_plotlyjs()),
        colours={"ink": INK, "muted": MUTED, "blue": BLUE, "amber": AMBER, "red": RED},
        palette=PALETTE,
    )
    return environment


def _dump_json(value: object) -> str:
    return msgspec.json.encode(value, enc_hook=_make_plain).decode()


def _make_plain(value: Any) -> object:
    if not hasattr(value, "__array__"):
        raise NotImplementedError(f"A page cannot hold a {type(value).__name__}.")
    array = np.asarray(value)
    return (array.astype(str) if array.dtype.kind == "M" else array).tolist()
