"""The Jinja environment that renders the report's pages and the notebooks' HTML."""

import base64
from functools import cache
from typing import cast

from jinja2 import Environment, PackageLoader, StrictUndefined

from indoorlab.papers.labels import join_names
from indoorlab.papers.paper import Exhibit
from indoorlab.report.exhibit_store import ExhibitLayout, ExhibitStore


@cache
def _create_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("indoorlab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    cast("dict[str, object]", environment.globals)["join_names"] = join_names
    return environment


def render_template(template_name: str, **variables: object) -> str:
    """Render the file `template_name` in templates/ with `variables`, escaping HTML."""
    return _create_environment().get_template(template_name).render(variables)


def render_notebook_output(exhibit: Exhibit, layout: ExhibitLayout, store: ExhibitStore) -> str:
    """Return the HTML of a notebook cell that displays `exhibit` with `layout`.

    The images in `store` are embedded as data URLs, so the notebook is self-contained.
    """
    image_urls = {
        path: "data:image/png;base64,"
        + base64.b64encode((store.directory / path).read_bytes()).decode()
        for path in layout.image_paths
    }
    return render_template("output.html", exhibit=exhibit, layout=layout, image_urls=image_urls)
