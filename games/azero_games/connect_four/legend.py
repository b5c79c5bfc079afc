"""What the encoder's numbers mean. An exported model carries this."""

from azero.rules.legend import Legend

_SIDES = ("the mover", "the opponent")

LEGENDS = {
    "lines": Legend(
        "planes[row][column]: row 0 is the bottom, and column 0 is the left. A line is any "
        "x_in_row adjacent cells in a row, a column or a diagonal. It is open for a side if it "
        "holds none of the other side's stones, and it lacks as many stones as it has empty cells. "
        "So an empty line is open for both sides.",
        "A move's slot is the cell where its stone lands: row * columns + column.",
        [
            *(f"1 at the stones of {side}" for side in _SIDES),
            *(f"1 at an empty cell on an open line of {s} that lacks one stone" for s in _SIDES),
            *(
                f"At an empty cell, the number of open lines of {side} through it that lack {count}"
                f" stones, divided by {divisor}; 0 at a stone"
                for count, divisor in (("two", 2), ("three or more", 4))
                for side in _SIDES
            ),
            "1 at empty cells",
            "1 at the lowest empty cell of each column",
            "1 on every cell of a row whose number has the parity of the count of all stones",
            "1 everywhere if the count of all stones is even, so that the mover went first",
        ],
    )
}
