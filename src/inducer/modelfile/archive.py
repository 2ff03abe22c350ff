"""The container: a zip of one JSON manifest and numbered little-endian .npy arrays."""

import json
import math
import zipfile
import zlib
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from inducer.errors import InputError, ModelFileError

MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 16 * 2**30
_MAX_DEFLATE_RATIO = 1032  # The most that deflate can pack into a byte.
_CHUNK_BYTES = 2**20
_SAMPLE_BYTES = 2**16
_WORTHWHILE_RATIO = 8


def write_archive(stream: BinaryIO, manifest: dict[str, Any], arrays: list[np.ndarray]) -> None:
    """The same content always gives the same bytes."""
    text = json.dumps(manifest, allow_nan=False, separators=(",", ":")).encode("ascii")
    if len(text) > MAX_MANIFEST_BYTES or len(text) + sum(array.nbytes for array in arrays) > MAX_UNPACKED_BYTES:
        raise InputError("The model is too large for a model file. Use fewer or smaller trees.")
    # Members opened by name are dated 1980. Level 1 packs nearly as well as the default, several times faster.
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(MANIFEST, "w") as member:
            member.write(text)
        for number, array in enumerate(map(_canonical, arrays)):
            archive.compression = zipfile.ZIP_DEFLATED if _is_worth_packing(array) else zipfile.ZIP_STORED
            with archive.open(_array_name(number), "w", force_zip64=array.nbytes > 2**30) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


def is_plain(dtype: np.dtype) -> bool:
    """Whether the type holds only numbers and fixed-width text, and so no pointers."""
    if dtype.names:
        return all(is_plain(dtype[name].base) for name in dtype.names)
    return dtype.kind in "biufU" and dtype.itemsize > 0


class ArchiveReader:
    """Reads members only after their declared sizes have been checked against the file's own."""

    def __init__(self, stream: BinaryIO) -> None:
        size = stream.seek(0, 2)
        self._zip = zipfile.ZipFile(stream)
        members = self._zip.infolist()
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise ModelFileError("it uses an unknown compression")
        if sum(member.file_size for member in members) > min(MAX_UNPACKED_BYTES, size * _MAX_DEFLATE_RATIO):
            raise ModelFileError("it claims to unpack to more than a model file may hold")
        self._unread = {member.filename: member for member in members}

    def manifest(self) -> Any:
        member = self._claim(MANIFEST)
        if member.file_size > MAX_MANIFEST_BYTES:
            raise ModelFileError("its manifest is larger than a model file may hold")
        with self._zip.open(member) as stream:
            return json.loads(stream.read(member.file_size))

    def array(self, number: int) -> np.ndarray:
        member = self._claim(_array_name(number))
        with self._zip.open(member) as stream:
            npy.read_magic(stream)
            shape, fortran_order, dtype = npy.read_array_header_1_0(stream)
            if fortran_order or not is_plain(dtype):
                raise ModelFileError(f"{member.filename} is not a plain array")
            if math.prod(shape) * dtype.itemsize != member.file_size - stream.tell():
                raise ModelFileError(f"{member.filename} does not hold the shape that it declares")
            return _read_values(stream, shape, dtype).astype(dtype.newbyteorder("="), copy=False)

    def _claim(self, name: str) -> zipfile.ZipInfo:
        # Each member is read once, or a small manifest could ask for one large array a million times.
        if name not in self._unread:
            raise ModelFileError(f"{name} is missing")
        return self._unread.pop(name)


def _array_name(number: int) -> str:
    return f"arrays/{number}.npy"


def _canonical(array: np.ndarray) -> np.ndarray:
    """Little-endian and in C order, with zeros in any padding between fields, where memory holds leftovers."""
    dtype = array.dtype.newbyteorder("<")
    if not dtype.names or sum(dtype[name].itemsize for name in dtype.names) == dtype.itemsize:
        return np.asarray(array, dtype, order="C")
    clean = np.zeros(array.shape, dtype)
    for name in dtype.names:
        clean[name] = array[name]
    return clean


def _is_worth_packing(array: np.ndarray) -> bool:
    """Deflate takes ten times as long as storing, to halve a tree's nodes and to take a tenth off measurements."""
    if array.nbytes <= _SAMPLE_BYTES:
        return True
    start = (array.nbytes - _SAMPLE_BYTES) // 2
    sample = _bytes_of(array)[start : start + _SAMPLE_BYTES]
    return len(zlib.compress(sample.data, 1)) * _WORTHWHILE_RATIO < _SAMPLE_BYTES


def _bytes_of(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


def _read_values(stream: IO[bytes], shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    values = np.empty(shape, dtype)
    raw = _bytes_of(values)
    for start in range(0, len(raw), _CHUNK_BYTES):
        chunk = raw[start : start + _CHUNK_BYTES]
        chunk.data[:] = stream.read(len(chunk))  # Raises if the member ends early.
    return values
