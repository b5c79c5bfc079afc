"""What the encoders' numbers mean. An exported model carries this."""

from azero.rules.legend import Legend

_LINES = (
    "Rows and columns count from the top left. With R rows and C columns of boxes, the horizontal "
    "line to the right of dot (r, c) is line r * C + c, and the vertical one below it is line "
    "(R + 1) * C + r * (C + 1) + c. These are OpenSpiel's actions."
)
_CHAINS = (
    " The boxes on offer are those that greedy capturing takes from here. 'Afterwards' means once "
    "they have been taken. A chain is then a longest path of boxes with two open lines each. It is "
    "a loop if it closes on itself, and an end is grounded if it leaves the board. A chain is long "
    "if it has three boxes or more and is no loop. The declining line is one that greedy capturing "
    "draws, and whose ends each have more than one open line now (the outside counts as many). If "
    "one such line has an end that is not taken, it is the first of those, and it declines 2 "
    "boxes. Otherwise it is the last, and it declines 4. 'Ahead' is the mover's boxes plus those "
    "on offer, less the opponent's. 'Left' is the boxes that nobody owns afterwards."
)
_BOX = [
    *(f"1 for a box with {n} open lines" for n in (1, 2, 3, 4)),
    "1 for a box of the mover's, and -1 for one of the opponent's",
    "1 for a box on offer",
    *(f"1 for a box in a chain of {n}" for n in (1, 2, 3, "4 or more")),
    "The length of the box's chain, divided by 8",
    "1 if that chain is a loop",
    "That chain's grounded ends, divided by 2",
]
_LINE = [
    "1 for an open line",
    "1 for an open line that completes a box",
    "1 for the declining line, if only the boxes that it declines are on offer",
    "1 for a line that is open afterwards and touches no chain: it is safe",
    "1 for a line that is open afterwards, if the longest chain that it touches has one box",
    "1 for a line that is open afterwards, and lies between two boxes that are in a chain of two",
    "1 for any other line that is open afterwards",
]
_BOARD = [
    f"Everywhere, {feature}"
    for feature in (
        "ahead / all boxes",
        "tanh(ahead / 6)",
        "tanh(ahead / (left + 1))",
        "left / all boxes",
        "tanh(left / 24)",
        "1 if a box is on offer",
        "1 if the declining line declines 2 boxes",
        "1 if the declining line declines 4 boxes",
        "1 if there is a declining line, and only the boxes that it declines are on offer",
        "1 if no line is safe",
        "the safe lines modulo 2",
        "tanh(safe lines / 12)",
        "(lines open afterwards - left) modulo 2",
        "(lines open afterwards - left + long chains) modulo 2",
        "the chains of one or two boxes, modulo 2",
        "tanh((long chains + loops) / 3)",
        "tanh((boxes in long chains and loops - 4 * long chains - 8 * loops) / 8)",
        "1",
    )
]
_PICTURE = (
    f"{_LINES} The picture has 2 * R + 3 rows and 2 * C + 3 columns of pixels. Dot (r, c) is pixel "
    "(2 * r + 1, 2 * c + 1), lines and boxes lie between the dots, and the frame is background."
)
_BY_PIXEL = "A move's slot is its line's pixel: row * width + column."
_ELEMENTS = [
    "1 at the background, open lines and boxes that nobody owns",
    *(f"1 at {what}" for what in ("drawn lines", "dots", "the mover's boxes", "the opponent's")),
]
_SHADES = "In 255ths: 255 at a drawn line, 215 at a dot, 65 at the mover's box, 150 at the other's"

LEGENDS = {
    "coins": Legend(
        f"{_LINES} Node r * C + c is a box, node R * C is the ground (the outside), and one spare "
        "node follows. With L lines, edge i goes from the lower-numbered node beside line i to the "
        "higher, and edge L + i goes back. Both become loops on the spare node once the line is "
        f"drawn. All relations are 0, and nothing is padding.{_CHAINS}",
        "A move's slot is the number of its line. The slots from L on are unused.",
        nodes=[*_BOX, "1 for the ground", *_BOARD],
        edges=_LINE,
    ),
    "chains": Legend(
        f"{_LINES} planes[r][c] belongs to dot (r, c), with the box to its lower right.{_CHAINS}",
        "The line to the right of dot (r, c) has slot 2 * (r * (C + 1) + c), and the one below it "
        "has the next.",
        [*(f"{way}: {f}" for way in ("To the right", "Below") for f in _LINE), *_BOX, *_BOARD],
    ),
    "greyscale": Legend(_PICTURE, _BY_PIXEL, [_SHADES]),
    "planes": Legend(_PICTURE, _BY_PIXEL, _ELEMENTS),
    "history": Legend(
        f"{_PICTURE} Before the game, the board is empty. Owners are those of the present mover.",
        _BY_PIXEL,
        [f"{ago} moves ago: {plane}" for ago in (3, 2, 1, 0) for plane in _ELEMENTS],
    ),
}
