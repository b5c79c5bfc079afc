"""The arguments of the commands that play games."""

from azero.base.arguments import check_range
from azero.rules.game import Game

MAX_GAMES = 1_000_000
MAX_OPENING = 200


def check_games(game: Game, games: int, seed: int, opening: int | None) -> int:
    """Returns the length of the openings."""
    opening = game.opening_moves if opening is None else opening
    check_range("games", games, 1, MAX_GAMES)
    check_range("seed", seed, 0)
    check_range("opening", opening, 0, MAX_OPENING)
    return opening
