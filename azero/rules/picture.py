"""How a game shows a position: SVG shapes, and the spots to click for each move.

One unit is one cell of the board, and y runs down. Marks over the board are sized by that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Point = tuple[float, float]
Box = tuple[float, float, float, float]  # left, top, width and height
Shape = dict[str, Any]


def svg(tag: str, *children: Shape | str, **attributes: float | str) -> Shape:
    """An SVG element, with `stroke_width` for stroke-width. A string child is shown as text."""
    named = {
        key.strip("_").replace("_", "-"): round(value, 3) if isinstance(value, float) else value
        for key, value in attributes.items()
    }
    return {"tag": tag, "attributes": named, "children": children}


def label(text: str, x: float, y: float, size: float, colour: str = "currentColor") -> Shape:
    """Text with its centre at that point."""
    return svg(
        "text", text, x=x, y=y + 0.36 * size, font_size=size, fill=colour, text_anchor="middle"
    )


class Spot(NamedTuple):
    """A rectangle to click."""

    x: float  # of its centre
    y: float
    width: float = 1
    height: float = 1
    degrees: float = 0


class Move(NamedTuple):
    spots: list[Spot]  # to click in this order
    preview: Shape | None  # what it would put on the board
    at: Point  # where marks about it go


@dataclass
class Picture:
    box: Box
    sides: Sequence[tuple[str, str]]  # the name and colour of each player
    shapes: list[Shape] = field(default_factory=list)
    moves: dict[int, Move] = field(default_factory=dict)  # a legal action without one is a button
    places: list[Point] = field(default_factory=list)  # those of `Game.ownership`
    cells: list[Point] = field(default_factory=list)  # without those: the cells of its encoders
    caption: str = ""  # such as the score

    def add(self, *shapes: Shape) -> None:
        self.shapes += shapes

    def offer(
        self,
        action: int,
        *spots: tuple[float, ...],
        preview: Shape | None = None,
        at: Point | None = None,
    ) -> None:
        """Clicks on these spots play the action. Each has the fields of a `Spot`, or its first few.

        Where several actions have the same spots, the page offers a choice of their previews.
        """
        clicks = [Spot(*spot) for spot in spots]
        self.moves[action] = Move(clicks, preview, at or clicks[-1][:2])
