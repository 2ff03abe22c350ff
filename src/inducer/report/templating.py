"""Pages that need no network and run no script.

A page's template extends `base.html.j2`, whose blocks are `title`, `style` and `content`, and may import `table`,
`image` and `description` from `parts.html.j2`. Every value is escaped, unless it is `Markup`.
"""

import platform
import re
from base64 import b64encode
from functools import cache
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from inducer import __version__
from inducer.description import Listing, format_cell, printable
from inducer.report.layout import numeric_columns


def render(template: str, **values: Any) -> str:
    """`template` is the name of a file in `report/templates`."""
    return environment().get_template(template).render(**values)


@cache
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader("inducer.report"),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {"cell": format_cell, "numeric_columns": numeric_columns, "base64": _base64, "prose": _prose}
    made.tests["listing"] = lambda section: isinstance(section, Listing)
    made.globals["versions"] = _versions
    return made


def _prose(sentence: str) -> Markup:
    """Options become code, which a line does not break."""
    option = r"(?<= )--(prefer simple|[a-z][a-z-]*)"
    return Markup(re.sub(option, r"<code>\g<0></code>", str(escape(printable(sentence)))))


def _base64(content: bytes) -> str:
    return b64encode(content).decode()


def _versions() -> str:
    libraries = [f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn")]
    return ", ".join([f"inducer {__version__}", f"Python {platform.python_version()}", *libraries])
