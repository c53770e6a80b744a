"""HTML pages that need no network. Every value is escaped on its way in."""

from typing import Any

import jinja2


def render_page(package: str, template: str, **values: Any) -> bytes:
    """`template` is in the `templates` folder of `package`, and may extend this package's page.html."""
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("htmdet.report")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    page = templates.get_template(template).render(values)
    return page.encode(errors="replace")
