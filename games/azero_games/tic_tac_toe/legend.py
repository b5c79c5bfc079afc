"""What the encoder's numbers mean. An exported model carries this."""

from azero.rules.legend import Legend

LEGENDS = {
    "planes": Legend(
        "planes[row][column] is the cell of OpenSpiel's action 3 * row + column.",
        "A move's slot is 3 * row + column.",
        ["1 at the mover's marks", "1 at the opponent's marks", "1 at empty cells"],
    )
}
