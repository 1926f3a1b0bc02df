"""The page's templates, which share the report's styles."""

import base64
import calendar
import hashlib
import re
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from cabcast.reporting import page

_SCRIPT = Path(__file__).with_name("templates").joinpath("live.js").read_text()
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
# The pages share Airflow's session, so they may run that one script and no other.
POLICY = (
    f"default-src 'none'; script-src 'sha256-{_SCRIPT_HASH}'; connect-src 'self'; "
    "style-src 'unsafe-inline'; frame-src 'self'; form-action 'self'"
)


def render(template: str, **context: object) -> str:
    return _load_templates().get_template(template).render(context)


@cache
def _load_templates() -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(package) for package in (__package__, page.__package__)]
    environment = jinja2.Environment(loader=jinja2.ChoiceLoader(loaders), autoescape=True)
    environment.filters["with_code"] = _mark_code
    environment.globals.update(
        colours={"ink": page.INK, "muted": page.MUTED, "blue": page.BLUE, "red": page.RED},
        script=Markup(_SCRIPT),
        month_names=calendar.month_abbr[1:],
    )
    return environment


def _mark_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]*)`", r"<code>\1</code>", str(escape(text))))
