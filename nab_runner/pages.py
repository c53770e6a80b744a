"""HTML pages that need no network. Every value is escaped on its way in."""

from typing import Any

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("nab_runner"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(template: str, **values: Any) -> bytes:
    return _TEMPLATES.get_template(template).render(values).encode()
