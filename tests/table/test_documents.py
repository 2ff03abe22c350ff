"""Folders of documents, and archives of them."""

import shutil

import pytest

from inducer.errors import InputError
from inducer.table import read_table
from tests.table.samples import zipped

FILES = {
    "spam/007.txt": "Win £5".encode("cp1252"),
    "ham/b.txt": "Café at noon,\nthen home".encode(),
    "ham/a.txt": "Hello".encode("utf-16"),
    "ham/.DS_Store": bytes(100),
    "README": b"About",
}


def save(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


@pytest.mark.parametrize("packing", [None, "zip", "tar", "gztar", "bztar", "xztar"])
@pytest.mark.parametrize("inside", ["mail", "."])
def test_a_subfolder_for_each_class(tmp_path, packing, inside):
    folder = save(tmp_path / "all" / inside, FILES)
    table = read_table(shutil.make_archive(tmp_path / "mail", packing, tmp_path / "all") if packing else folder)
    assert table.kinds == {"file": "id", "text": "text", "label": "category"}
    assert table.as_typed("file").tolist() == ["a.txt", "b.txt", "007.txt"]
    assert table["text"].tolist() == ["Hello", "Café at noon,\nthen home", "Win £5"]
    assert table["label"].tolist() == ["ham", "ham", "spam"]
    assert "'README'" in table.notices[0]


def test_a_zip_file_from_powershell_has_backslashes(read):
    table = read(zipped(**{"ham\\": b"", "ham\\a.txt": b"Hello", "spam\\b.txt": b"Win"}))
    assert (table.as_typed("file").tolist(), table["label"].tolist()) == (["a.txt", "b.txt"], ["ham", "spam"])


def test_documents_to_be_scored_need_no_classes(tmp_path):
    table = read_table(save(tmp_path, {"2": b"two", "1": b""}), kinds={"text": "text:tfidf"})
    assert (table.columns, table["text"].tolist()) == (["file", "text"], [None, "two"])


def test_deeper_folders_are_mentioned(tmp_path):
    table = read_table(save(tmp_path, {"train/ham/1": b"a", "test/ham/2": b"b"}))
    assert "test/ham/2 is labelled 'test'" in table.notices[0]


def test_a_file_that_is_no_text_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cats/1\.png is not text"):
        read_table(save(tmp_path, {"cats/1.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4}))


def test_the_newsgroups(shared_data):
    table = read_table(shared_data / "text/mini_newsgroups.tar.gz")
    assert (table.shape, len(set(table["label"])), table.notices) == ((2000, 3), 20, ())
