"""Boards as an SVG image that stands by itself, for a notebook or a file."""

import itertools
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from azero.base.errors import UserError
from azero.base.files import make_folder, user_path, write_atomically
from azero.rules.picture import Box, Shape, label, svg

# In pixels:
_WIDEST_PANEL, _WIDEST_ROW, _GAP = 340, 900, 12
_FONT, _LETTER, _LINE = 13, 7, 17
_INK, _PAPER = "#1d2126", "#fff"


class Panel(NamedTuple):
    box: Box
    shapes: list[Shape]
    caption: str

    @classmethod
    def of_text(cls, text: str, caption: str) -> "Panel":
        lines = text.expandtabs().splitlines() or [""]
        rows = [svg("text", line.replace(" ", "\xa0"), y=n + 0.8) for n, line in enumerate(lines)]
        width = max(0.5 * max(map(len, lines)), len(lines), 12)
        block = svg("g", *rows, font_family="monospace", font_size=0.8)
        return cls((0, 0, width, len(lines) + 0.2), [block], caption)


@dataclass(frozen=True)
class Drawing:
    """A notebook shows it. Elsewhere, `save` it or take its `svg`."""

    panels: Sequence[Panel]
    columns: int = 1

    @property
    def svg(self) -> str:
        columns = min(self.columns, len(self.panels))
        width, top, parts = min(_WIDEST_PANEL, _WIDEST_ROW // columns - _GAP), _GAP, []
        for start in range(0, len(self.panels), columns):
            row = self.panels[start : start + columns]
            height = round(max(width * min(p.box[3] / p.box[2], 2) for p in row))
            captions = [textwrap.wrap(p.caption, max(1, width // _LETTER)) for p in row]
            for left, panel, lines in zip(itertools.count(_GAP, width + _GAP), row, captions):
                frame = {"x": left, "y": top, "width": width, "height": height}
                view = "{:g} {:g} {:g} {:g}".format(*panel.box)
                parts.append(svg("svg", *panel.shapes, viewBox=view, **frame))
                for n, line in enumerate(lines):
                    parts.append(
                        label(line, left + width / 2, top + height + _LINE * (n + 0.8), _FONT)
                    )
            top += height + _LINE * max(map(len, captions)) + _GAP
        across = _GAP + columns * (width + _GAP)
        image = svg(
            "svg",
            svg("rect", width=across, height=top, rx=6, fill=_PAPER),
            *parts,
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {across} {top}",
            width=across,
            color=_INK,
            font_family="system-ui, sans-serif",
            text_rendering="geometricPrecision",
        )
        return ElementTree.tostring(_element(image), "unicode")

    def save(self, path: str | Path) -> None:
        if (file := user_path(path)).suffix.lower() != ".svg" or file.is_dir():
            raise UserError(f"cannot save to {path}: name a file that ends in .svg")
        make_folder(file.parent)
        write_atomically(file, self.svg.encode())

    def __repr__(self) -> str:
        return f"<Drawing: {'; '.join(panel.caption for panel in self.panels)}>"

    def _repr_svg_(self) -> str:
        return self.svg


def _element(shape: Shape) -> ElementTree.Element:
    attributes = {name: str(value) for name, value in shape["attributes"].items()}
    element = ElementTree.Element(shape["tag"], attributes)
    for child in shape["children"]:
        if not isinstance(child, str):
            element.append(_element(child))
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + _legal(child)
        else:
            element.text = (element.text or "") + _legal(child)
    return element


def _legal(text: str) -> str:
    """XML has no control codes."""
    return "".join(c if c.isprintable() or c == "\xa0" else "\ufffd" for c in text)
