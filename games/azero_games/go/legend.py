"""What the encoders' numbers mean. An exported model carries this."""

from azero.rules.legend import Legend

_BOARD = "planes[row][column]: row 0 is the row numbered 1, and column 0 is column A."
_POLICY = "A move's slot is row * size + column, and the pass has the slot size * size."
_SIDES = ("the mover's", "the opponent's")
_STONES = [f"1 at {side} stones" for side in _SIDES]
_KO = "1 at the point where the ko rule forbids the mover to retake"
_PASSED = "1 everywhere if the last move was a pass"
_KOMI = "Everywhere, the komi to the nearest half point, divided by 10; negated if Black is to move"
_LADDERS = (
    " A ladder catches a group in atari if it dies though it moves first, by extending or by "
    "capturing a neighbour in atari, while the other side ataris it at either liberty each time. "
    "It has escaped once it has three liberties, or after 128 moves or 400 steps of that search. A "
    "ladder catches a group with two liberties if an atari on either liberty leads to that."
)
_GRAPH = (
    " The graph has a node for each group and for each empty point, in the order of their first "
    "points, and cell_nodes gives each point's node. Nodes that touch have an edge each way. Its "
    "relation is 0 if either node is an empty point, 1 if the sender has more stones than the "
    "receiver, and otherwise 2."
)
_RICH = [
    *_STONES,
    *(f"1 at {s} stones whose group has exactly {n} liberties" for s in _SIDES for n in (1, 2, 3)),
    *(
        f"1 at the point played {n} moves ago, passes counted, unless it was played again since"
        for n in range(1, 6)
    ),
    *(
        f"1 at an empty point where the mover's stone would have, with its group and after its "
        f"captures, exactly {n} liberties"
        for n in (1, 2, 3)
    ),
    "1 at an empty point where the mover's stone would be suicide",
    "At an empty point, the stones that the mover would capture there, at most 4, divided by 2",
    _KO,
    *(f"1 at {side} stones that a ladder catches" for side in _SIDES),
    "1 at an empty point where the mover's atari starts a ladder that catches a group",
    _PASSED,
    "Everywhere, if the last move was a pass: 1 if the mover leads by Tromp-Taylor area with komi, "
    "and -1 if it trails. Otherwise 0",
    _KOMI,
    "Everywhere, the board's size divided by 19",
    "1 everywhere",
]
_ELEVEN = [
    *(
        f"1 at {colour} stones whose group has {n} liberties"
        for colour in ("Black's", "White's")
        for n in (1, 2, 3, "4 or more")
    ),
    "1 everywhere if Black is to move",
    "1 everywhere if White is to move",
    _KO,
]
_NODES = [
    *(f"1 for {kind}" for kind in ("a black group", "a white group", "an empty point")),
    *(
        f"1 for a group whose liberties divided by its stones are {share}"
        for share in ("under 1", "from 1 to under 2", "from 2 to under 3", "3 or more")
    ),
    "1 for an empty point where a move is neither suicide nor a ko's retaking",
    *(f"1 for a group of {n} stones" for n in (1, 2, 3, 4, "5 or more")),
    "1 for such an empty point where the move captures",
    *(f"1 if that move captures {n} stones" for n in (*range(1, 8), "8 or more")),
]
_BASIC = [*_STONES, "1 at empty points", "1 at the point of the last move", _PASSED, _KOMI]

_AS_BLACK = " The mover counts as Black and its opponent as White, whichever colours they have."

LEGENDS = {
    "basic": Legend(_BOARD, _POLICY, _BASIC),
    "stones": Legend(_BOARD, _POLICY, _STONES),
    "eleven": Legend(_BOARD, _POLICY, _ELEVEN),
    "sides": Legend(_BOARD + _AS_BLACK, _POLICY, _ELEVEN),
    "rich": Legend(_BOARD + _LADDERS, _POLICY, _RICH),
    "eleven+graph": Legend(_BOARD + _GRAPH, _POLICY, _ELEVEN, _NODES),
    "sides+graph": Legend(_BOARD + _AS_BLACK + _GRAPH, _POLICY, _ELEVEN, _NODES),
    "rich+graph": Legend(_BOARD + _LADDERS + _GRAPH, _POLICY, _RICH, _NODES),
}
