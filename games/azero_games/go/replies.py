"""The 3x3 shapes in which a move at the centre is a natural reply, for either colour.

They are MoGo's hanes, cuts and edge moves: Gelly, Wang, Munos and Teytaud, "Modification of UCT
with Patterns in Monte-Carlo Go", 2006.
"""

import functools

import numpy as np

# X and O are the two colours, x and o anything on the board but that colour, and # is off it.
_SHAPES = """
XOX  XO.  XO?  XOO    XO?  XO?  ?X?    X.?  OX?  ?X?  ?XO  ?XO
.*.  .*.  X*.  .*.    O*o  O*X  O*O    O*?  X*O  x*O  ?*?  ?*X
???  ?.?  ?.?  ?.?    ?o?  ???  ooo    ###  ###  ###  ###  ###
"""
_MEANINGS = {".": [0], "X": [1], "O": [2], "#": [3], "x": [0, 2], "o": [0, 1], "?": [0, 1, 2, 3]}


@functools.cache
def reply_table() -> np.ndarray:
    """[4 ** 8] bool, by the eight points around a move, row by row, as digits in base 4."""
    table = np.zeros((4,) * 8, bool)
    for rows in zip(*map(str.split, _SHAPES.strip().splitlines()), strict=True):
        shape = np.array(list(map(list, rows)))
        for turned in (np.rot90(side, turns) for side in (shape, shape.T) for turns in range(4)):
            around = [np.array(_MEANINGS[mark]) for mark in turned.flat if mark != "*"]
            for colours in np.array([0, 1, 2, 3]), np.array([0, 2, 1, 3]):
                table[np.ix_(*(colours[allowed] for allowed in around))] = True
    return table.ravel()
