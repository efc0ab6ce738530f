"""The Jinja environment that every page shares. A page extends ``base.html``."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup, escape

from sidelight import __version__
from sidelight.report import thumbnails, wording


def render(template: str, **context: Any) -> str:
    """Fill a file of ``report/templates``. Every value is escaped."""
    page = _environment().get_template(template).render(context)
    # A file name that is not valid UTF-8 reaches Python with lone surrogates.
    return page.encode(errors="replace").decode()


@cache
def _asset(name: str) -> Markup:
    return Markup(files("sidelight.report").joinpath("templates", name).read_text("utf-8"))


def _script_hash(name: str) -> str:
    """The source by which a content security policy lets this script, and no other, run."""
    return "sha256-" + base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()


def _isolated(text: str) -> Markup:
    """Escape a sentence, and keep a right-to-left name in quotes from reordering what follows."""
    return Markup(re.sub("“([^“”]*)”", r"“<bdi>\1</bdi>”", str(escape(text))))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sidelight.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(asset=_asset, script_hash=_script_hash, version=__version__)
    environment.filters.update(
        data_url=thumbnails.data_url,
        percent=wording.percent,
        counted=wording.counted,
        isolated=_isolated,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
