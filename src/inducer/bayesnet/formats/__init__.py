"""Network files. Each format's module has `read(file, text)` for a name and nodes, and `write(name, nodes)`."""

import gzip
import os
import re
from pathlib import Path
from types import ModuleType

from inducer._files import atomic_write
from inducer.bayesnet.formats import bif, hugin, uai, xmlbif
from inducer.bayesnet.nodes import Node
from inducer.errors import InputError
from inducer.table.formats.contents import stored, unpacked
from inducer.table.formats.decoding import as_utf8, detect_encoding

MODULES: dict[str, ModuleType] = {"bif": bif, "xmlbif": xmlbif, "net": hugin, "uai": uai}
_KNOWN = (*MODULES, "dot", "svg")
_ENDINGS = {"xml": "xmlbif", "bifxml": "xmlbif", "hugin": "net", "gv": "dot"}
_FIRST_WORD = re.compile(r"(?:\s+|(?://|[%#]).*|/\*(?s:.*?)\*/)*+(<|\w+)")
_OPENINGS = {"<": "xmlbif", "bayes": "uai", "markov": "uai"}
_OPENINGS |= dict.fromkeys(["network", "variable", "probability"], "bif")
_OPENINGS |= dict.fromkeys(["net", "node", "discrete", "class"], "net")


def known(format: str) -> str:
    """A format's or a drawing's usual name."""
    if (usual := _ENDINGS.get(format.lower(), format.lower())) not in _KNOWN:
        raise InputError(f"There is no format {format!r}. Use bif, xmlbif, net or uai; or, to draw, dot or svg.")
    return usual


def format_named_by(path: str | os.PathLike[str]) -> str:
    ending = Path(Path(path).name.lower().removesuffix(".gz")).suffix[1:]
    if ending not in (*_KNOWN, *_ENDINGS):
        raise InputError(f"The format of {Path(path).name} is unknown. End it in .bif, .xml, .net, .uai, .dot or .svg.")
    return known(ending)


def load_text(path: str | os.PathLike[str]) -> tuple[str, str]:
    """A file's name and its text."""
    contents = unpacked(stored(Path(path).expanduser()))
    try:
        text = str(as_utf8(contents, detect_encoding(contents)).data, "utf-8")
    except InputError:
        raise InputError(f"{contents.name} is not text in a known encoding. Save it as UTF-8.") from None
    return contents.name, re.sub(r"\r\n?", "\n", text)


def read(path: str | os.PathLike[str], format: str | None) -> tuple[str, list[Node]]:
    """The content tells the format, since endings vary."""
    file, text = load_text(path)
    format = known(format) if format else _format_of(text)
    if format not in MODULES:
        raise InputError(f"{file} does not begin like a network in BIF, XMLBIF, Hugin or UAI format.")
    name, nodes = MODULES[format].read(file, text)
    if not nodes:
        raise InputError(f"{file} has no variables.")
    return name, nodes


def _format_of(text: str) -> str | None:
    opening = _FIRST_WORD.match(text)
    return _OPENINGS.get(opening[1].lower()) if opening else None


def write(path: str | os.PathLike[str], text: str) -> None:
    data = text.encode()
    with atomic_write(Path(path).expanduser()) as stream:
        stream.write(gzip.compress(data, mtime=0) if str(path).lower().endswith(".gz") else data)
