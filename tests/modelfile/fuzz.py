"""Altering the saved samples, with valid checksums. Each must be refused or else work.

    python -m tests.modelfile.fuzz TRIES [FIRST [NAME ...]]

prints each fault. It has a process of its own, so that it can cap memory and so that a crash names its file.
"""

import faulthandler
import io
import json
import random
import sys
import tempfile
import traceback
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from inducer import InputError, load
from inducer.errors import ModelFileError
from inducer.export import to_rules, to_sql
from inducer.selection.apply import predict_table
from inducer.table import as_table
from tests.memory import cap_memory
from tests.modelfile.samples import FOLDER, NAMES, rows_for, said_by

_SPECIAL = [{"type": "float", "value": "nan"}, {"type": "tuple", "items": []}, {"type": "dict", "items": []}]
_VALUES = [None, True, -1, 0, 1, 2, 10**9, 2**70, -0.5, 0.0, 1e300, "", "x", [], [[]], [1], *_SPECIAL]
_RESHAPINGS = [
    lambda items: items[:0],
    lambda items: items[1:],
    lambda items: items[..., :-1],
    lambda items: items[::-1],
    lambda items: items[None],
    lambda items: items.T,
    lambda items: items.ravel()[:1].reshape(()),
    lambda items: np.concatenate([items, items[-1:]]),
    np.ravel,
    np.zeros_like,
    *(lambda items, kind=kind: items.astype(kind) for kind in ("?", "u1", "i4", "i8", "f4", "f8", "U2")),
]


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def slots(node):
    """Every (container, key) in a JSON document."""
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from slots(node[key])


def altered_manifest(content, chance):
    manifest = json.loads(content)
    places = [(node, key) for node, key in slots(manifest) if key != "type"]
    (node, key), (other_node, other_key) = chance.choice(places), chance.choice(places)
    old, way = node[key], chance.randrange(6)
    if way == 0:
        del node[key]
    elif way == 1:
        node[key], other_node[other_key] = json.loads(json.dumps([other_node[other_key], old]))
    elif way == 2 and isinstance(old, int | list):
        node[key] = old + old[-1:] if isinstance(old, list) else old + chance.choice([-1, 1])
    else:
        node[key] = chance.choice(_VALUES)
    return json.dumps(manifest)


def altered_array(content, chance):
    items, stream = np.load(io.BytesIO(content)), io.BytesIO()
    with suppress(ValueError, TypeError, IndexError):  # not every change suits every array
        if chance.random() < 0.4:
            items = chance.choice(_RESHAPINGS)(items)
        else:
            cells = (items[chance.choice(items.dtype.names)] if items.dtype.names else items).flat
            at = chance.choice(range(len(cells)))
            extremes = [np.nan, np.inf, 1e300, 1e-310] if cells.base.dtype.kind == "f" else [2**31 - 1, 2**62, -(2**31)]
            cells[at] = np.array(chance.choice([-1, 0, 99, cells[at] + 1, cells[at] - 1, *extremes])).astype(
                cells.base.dtype
            )
    np.save(stream, items.copy("C"))
    return stream.getvalue()


def altered(members, chance):
    name = chance.choice([*members, *["manifest.json"] * (len(members) // 2 + 1)])
    return members | {name: (altered_manifest if name == "manifest.json" else altered_array)(members[name], chance)}


def use(path, name):
    try:
        model = load(path)
    except ModelFileError as error:
        if "fit in memory" in str(error):
            raise
        return
    with suppress(InputError):  # it may now want other columns
        repr(model.describe())
        for count in (1, 40):
            assert len(model.predict(rows_for(name, count=count))) == count
        said_by(model, name)
        if name == "job":
            predict_table(model, as_table(rows_for(name)), coverage=0.8)
        to_sql(model)
        to_rules(model)


def faults(name, seeds, path):
    members = members_of((FOLDER / f"{name}.inducer").read_bytes())
    for seed in seeds:
        print(name, seed, file=sys.stderr, flush=True)
        faulthandler.dump_traceback_later(60, exit=True)
        write_members(path, altered(members, random.Random(f"{name} {seed}")))
        try:
            use(path, name)
        except Exception as error:
            place = [
                frame for frame in traceback.extract_tb(error.__traceback__) if "site-packages" not in frame.filename
            ][-1]
            yield f"{name} {seed}: {Path(place.filename).name}:{place.lineno}: {error!r:.120}"


def main(tries, first=0, *names):
    warnings.simplefilter("ignore")
    faulthandler.enable()
    for name in names or NAMES:  # so that compiling is neither capped nor timed
        use(FOLDER / f"{name}.inducer", name)
    cap_memory(2**29)
    with tempfile.TemporaryDirectory() as folder:
        for name in names or NAMES:
            for fault in faults(name, range(int(first), int(first) + int(tries)), Path(folder) / "altered.inducer"):
                print(fault, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
