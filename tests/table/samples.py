"""One small table in every format."""

import io
import zipfile
from datetime import date, datetime

import polars as pl
import xlsxwriter

FRAME = pl.DataFrame(
    {
        "town": ["Orléans", None, "NA"],
        "price": [1 / 4096, 1234.5, None],
        "rooms": [3, None, 5],
        "sold": [True, False, None],
        "day": [date(2020, 1, 31), None, date(1999, 5, 6)],
        "code": ["007", "07", "7"],
    }
)


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        book.set_properties({"created": datetime(2020, 1, 1)})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


def zipped(**files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def _written(write):
    write(file := io.BytesIO())
    return file.getvalue()


SAMPLES = {
    "csv": _written(FRAME.write_csv),
    "xlsx": workbook(Houses=[FRAME.columns, *FRAME.rows()]),
    "parquet": _written(FRAME.write_parquet),
    "jsonl": _written(FRAME.write_ndjson),
    "json": _written(FRAME.write_json),
    "libsvm": b"+1 qid:1 1:0.5 3:-1e-3\n-1 qid:2 2:7 # a note\n+1 1:1 2:2 3:3\n",
    "arff": b"@relation r\n@attribute 'a b' real\n@attribute c {x,'y z'}\n@attribute d date yyyy-MM\n@data\n"
    b"1.5,x,2020-01\n{0 2, 1 'y z'}, {3}\n?,?,?\n",
    "documents": zipped(**{"ham/1": b"At noon", "spam/2": "Win £5".encode()}),
}
