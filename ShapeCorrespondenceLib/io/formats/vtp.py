"""VTK XML polygon data: text, base64 or appended, plain or compressed.

VTK's reader trusts the sizes within the encoded data, where no check of the XML can see them. A few
damaged bytes there make it take all the memory and end the process.
"""

from __future__ import annotations

import lzma
import re
import zlib
from binascii import a2b_base64
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from ...damage import Unreadable, Unsupported, decoding
from ...geometry.arrays import Array
from ...limits import check_limit
from ..delimited import whole_number
from .cells import CUT_SHORT, Cells, Mesh, binary_values, text_values

_APPENDED = re.compile(rb"<AppendedData[^>]*?encoding=.(\w+)[^>]*>\s*_")
_COMPRESSORS: dict[str, Callable[[], Any]] = {
    "vtkZLibDataCompressor": zlib.decompressobj,
    "vtkLZMADataCompressor": lzma.LZMADecompressor,
}


def parse_vtp(data: bytes) -> Mesh:
    arrays = _Arrays(data)
    pieces = arrays.root.findall("PolyData/Piece")
    if len(pieces) != 1:
        raise Unsupported(f"it holds {len(pieces)} pieces of polygon data, where one is needed")
    piece = pieces[0]
    count = whole_number(piece.get("NumberOfPoints", ""))
    if count < 1:
        raise Unreadable("it holds no points")
    points = arrays.rows(_array(piece, "Points/DataArray", width=3), count)
    lines, strips, polygons = (arrays.cells(piece, kind) for kind in ("Lines", "Strips", "Polys"))
    scalars = {
        element.get("Name", ""): arrays.rows(element, count)
        for element in piece.findall("PointData/DataArray")
        if element.get("type") not in ("String", "Bit")
    }
    space = arrays.root.find("PolyData/FieldData/*[@Name='SPACE']")
    ras = space is not None and arrays.text(space).startswith(b"RAS")
    triangles = np.vstack([polygons.triangles(), strips.triangles(strips=True)])
    landmarks = arrays.root.find("PolyData/FieldData/*[@Name='LANDMARKS']") is not None
    landmarks &= not len(triangles) and bool((lines.sizes == 2).all())
    return Mesh(points, triangles, "RAS" if ras else "LPS", lines, scalars, landmarks=landmarks)


class _Arrays:
    """Decodes the arrays of one file."""

    def __init__(self, data: bytes) -> None:
        if b"</VTKFile>" not in data[-256:]:
            raise Unreadable("it is cut short, or is not VTK XML")
        appended = _APPENDED.search(data)
        xml = data[: appended.start()] + b"</VTKFile>" if appended else data
        with decoding():
            self.root = ElementTree.fromstring(xml)
        self._tail = data[appended.end() : data.rfind(b"</AppendedData")] if appended else b""
        self._raw = bool(appended and appended[1] == b"raw")
        self._order = ">" if self.root.get("byte_order") == "BigEndian" else "<"
        self._size = np.dtype(
            self._order + {"UInt64": "u8"}.get(self.root.get("header_type", ""), "u4")
        )
        self._compressor = self.root.get("compressor")
        if self._compressor and self._compressor not in _COMPRESSORS:
            raise Unsupported(f"it uses {self._compressor}, where zlib, LZMA or none is needed")
        offsets = set(map(_offset, self.root.iterfind(".//*[@offset]")))
        self._ends = dict(zip(sorted(offsets), [*sorted(offsets)[1:], None], strict=False))

    def rows(self, element: Element, count: int) -> Array:
        width = _width(element)
        name = element.get("type", "").lower()
        if not re.fullmatch(r"u?int(8|16|32|64)|float(32|64)", name):
            raise Unreadable(f"it has an array of the unknown type '{name}'")
        kind = np.dtype(self._order + np.dtype(name).char)
        if element.get("format") == "ascii":
            values = text_values((element.text or "").encode(), count * width)
        else:
            data = self._block(element, count * width * kind.itemsize)
            values = binary_values(data, 0, kind, count * width)
        return values.astype(name).reshape((count, width) if width > 1 else count)

    def text(self, element: Element) -> bytes:
        if element.get("format") == "ascii":
            return text_values((element.text or "").encode()).astype(np.uint8).tobytes()
        return self._block(element, 256)

    def cells(self, piece: Element, kind: str) -> Cells:
        if not (count := whole_number(piece.get(f"NumberOf{kind}", "0"))):
            return Cells()
        offsets, corners = (
            _array(piece, f"{kind}/DataArray[@Name='{name}']")
            for name in ("offsets", "connectivity")
        )
        ends = self.rows(offsets, count).astype(np.intp)
        check_limit("faces", int(ends[-1]) // 3)
        return Cells(self.rows(corners, int(ends[-1])), np.diff(ends, prepend=0))

    def _block(self, element: Element, wanted: int) -> bytes:
        """An array's bytes. No more than `wanted` are unpacked."""
        check_limit("bytes of mesh", wanted)
        if element.get("format") == "appended":
            start = _offset(element)
            data = self._tail[start : self._ends[start]]
            data = data if self._raw else _base64(data)
        else:
            data = _base64((element.text or "").encode())
        if not self._compressor:
            return data[self._size.itemsize :]
        blocks = int(binary_values(data, 0, self._size, 1)[0])
        position, parts = (3 + blocks) * self._size.itemsize, []
        for size in binary_values(data, 3 * self._size.itemsize, self._size, blocks).tolist():
            if wanted <= 0:
                break
            unpacker = _COMPRESSORS[self._compressor]()
            with decoding():
                parts.append(unpacker.decompress(data[position : position + size], wanted + 1))
            position, wanted = position + size, wanted - len(parts[-1])
            if not unpacker.eof:
                raise Unreadable(CUT_SHORT)
        return b"".join(parts)


def _array(piece: Element, path: str, width: int = 1) -> Element:
    element = piece.find(path)
    if element is None or _width(element) != width:
        raise Unreadable(f"it has no sound array of {path.partition('/')[0]}")
    return element


def _width(element: Element) -> int:
    if (width := whole_number(element.get("NumberOfComponents", "1"))) < 1:
        raise Unreadable("it has an array with no components")
    return width


def _offset(element: Element) -> int:
    return whole_number(element.get("offset", ""))


def _base64(text: bytes) -> bytes:
    # A header and its data may be encoded apart, each with its own padding.
    with decoding():
        return b"".join(a2b_base64(part + b"==") for part in text.split(b"=") if part.strip())
