"""Stones and gems, which declares random events that its only playable cave does not have."""

from azero.rules.game import Game


class StonesAndGems(Game):
    repeatable = True  # only blobs and oranges move at random, and no game string can hold a cave
    ladder = ("random", "mcts:sims=20")
