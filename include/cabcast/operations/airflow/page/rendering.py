"""The page's templates, which share the report's styles."""

import calendar
import re
from functools import cache

import jinja2
from markupsafe import Markup, escape

from cabcast.reporting import page


def render(template: str, **context: object) -> str:
    return _load_templates().get_template(template).render(context)


@cache
def _load_templates() -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(package) for package in (__package__, page.__package__)]
    environment = jinja2.Environment(loader=jinja2.ChoiceLoader(loaders), autoescape=True)
    environment.filters["with_code"] = _mark_code
    environment.globals.update(
        colours={"ink": page.INK, "muted": page.MUTED, "blue": page.BLUE, "red": page.RED},
        month_names=calendar.month_abbr[1:],
    )
    return environment


def _mark_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]*)`", r"<code>\1</code>", str(escape(text))))
