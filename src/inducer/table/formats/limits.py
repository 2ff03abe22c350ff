"""How much a file may hold. Each limit is checked before the memory is asked for."""

from inducer.errors import InputError

MAX_COLUMNS = 100_000
MAX_LINE = 16 << 20  # bytes in a row, and so in a cell; or in a document
MAX_CELLS = 100_000_000  # of formats that leave cells out, since tables are dense
FREE_UNPACKING, MAX_RATIO = 256 << 20, 200


def check_width(width: int, file: str) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"{file} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Leave some out.")


def check_cells(rows: int, width: int, file: str) -> None:
    check_width(width, file)
    if rows * width > MAX_CELLS:
        raise InputError(
            f"{file} has {rows:,} rows of {width:,} columns, and the limit is {MAX_CELLS:,} cells, counting those "
            "that it leaves out. Use fewer, or give an estimator a SciPy sparse matrix."
        )


def check_unpacked(size: int, packed: int, file: str) -> None:
    if size > max(FREE_UNPACKING, MAX_RATIO * packed):
        raise InputError(
            f"{file} unpacks to over {FREE_UNPACKING >> 20} MiB and over {MAX_RATIO} times its size, which is the "
            "limit. Unpack it first."
        )


def too_long(what: str) -> InputError:
    return InputError(f"{what} is longer than the limit of {MAX_LINE >> 20} MiB. Shorten it or leave it out.")
