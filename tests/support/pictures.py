"""Reads SVG and PNG files back, as a viewer would."""

import math
import struct
import xml.etree.ElementTree as ET
import zlib

SVG = "{http://www.w3.org/2000/svg}"
PIXELS_PER_POINT = 300 / 72


def box_of(element):
    return [float(element.get(name)) for name in ("x", "y", "width", "height")]


def channels(colour):
    return tuple(bytes.fromhex(colour[1:]))


def luminance(colour):
    levels = [channel / 255 for channel in channels(colour)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in levels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


class Svg:
    def __init__(self, path):
        self.root = ET.parse(path).getroot()
        self.width, self.height = map(float, self.root.get("viewBox").split()[2:])
        self.texts = self.all("text")
        self.words = " ".join(text.text for text in self.texts)
        self.cells = [box for box in self.all("rect")[1:] if box.get("width") == box.get("height")]

    def all(self, tag):
        return list(self.root.iter(SVG + tag))

    def texts_in(self, cell):
        x, y, width, height = box_of(cell)
        return [
            text
            for text in self.texts
            if x < float(text.get("x")) < x + width and y < float(text.get("y")) < y + height
        ]

    def framed(self):
        """The positions of the cells that are marked as slow."""
        frames = [line for line in self.all("polyline") if line.get("stroke") == "#f05a00"]
        corners = [tuple(map(float, line.get("points").split()[0].split(","))) for line in frames]
        return [
            index
            for index, cell in enumerate(self.cells)
            if any(math.dist(box_of(cell)[:2], corner) < 1.5 for corner in corners)
        ]

    def fills_of(self, value):
        return [
            cell.get("fill")
            for cell in self.cells
            if value in [text.text for text in self.texts_in(cell)]
        ]


class Png:
    def __init__(self, path):
        data = path.read_bytes()
        assert data.startswith(b"\x89PNG\r\n\x1a\n")
        self.chunks = {}
        at = 8
        while at < len(data):
            length, name = struct.unpack_from(">I4s", data, at)
            self.chunks[name] = self.chunks.get(name, b"") + data[at + 8 : at + 8 + length]
            at += length + 12
        self.width, self.height = struct.unpack_from(">II", self.chunks[b"IHDR"])
        self.stride = 1 + 3 * self.width
        self.rows = zlib.decompress(self.chunks[b"IDAT"])
        assert len(self.rows) == self.stride * self.height
        # Each row is stored as its difference from the one above, so a pixel is a column's sum.
        assert set(self.rows[self.stride :: self.stride]) == {2}

    def pixel(self, x, y):
        end = (y + 1) * self.stride
        return tuple(sum(self.rows[1 + 3 * x + c : end : self.stride]) % 256 for c in range(3))

    def at(self, x, y):
        return self.pixel(int(x * PIXELS_PER_POINT), int(y * PIXELS_PER_POINT))
