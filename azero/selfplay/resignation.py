"""How often resigning would have been a mistake."""

from azero.rules.game import Game, side
from azero.rules.records import GameRecord


def wrong_resignation(game: Game, record: GameRecord, threshold: float) -> bool | None:
    """In a game that was played out: did whoever would have resigned avoid the loss?

    None if nobody would have. As in self-play, a move that ends the game is never a resignation.
    """
    assert record.returns
    for value, state in zip(record.values[:-1].tolist(), record.states(game), strict=False):
        player = state.current_player()
        if player >= 0 and side(player) * value < threshold:
            return record.returns[player] >= 0
    return None
