"""Boards of a given size, and positions from diagrams."""

import numpy as np

from azero.plugins.registry import load_game
from azero_games.go.setup import Setup


def dots(rows, columns):
    return load_game(f"dots_and_boxes(num_rows={rows},num_cols={columns})")


def drawn(picture):
    """The game of Dots and Boxes in a picture of +, - and |, and its state. Rows go in first."""
    rows = picture.split("\n")
    game = dots(len(rows) // 2, len(rows[0]) // 2)
    marks = "".join(row[1::2] for row in rows[::2]) + "".join(row[::2] for row in rows[1::2])
    assert len(marks) == game.spiel.num_distinct_actions()
    return game, game.replay([action for action, mark in enumerate(marks) if mark != " "])


def go(size):
    return load_game(f"go(board_size={size})")


def go_position(picture, komi=7.5, mover=0):
    """The game and the state in a picture of X, O and dots."""
    rows = [row.split() for row in picture.strip().splitlines()][::-1]
    black, white = (tuple(np.flatnonzero(np.array(rows) == stone).tolist()) for stone in "XO")
    return go(len(rows)), Setup(len(rows), komi, black, white, mover).state()
