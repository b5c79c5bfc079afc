"""Games whose draws need no counting of moves to tell from a length limit."""

from azero.rules.game import Game, State


class Decisive(Game):
    """Its rules have no draw, so only a length limit ends it without a winner."""

    def is_cut_off(self, state: State) -> bool:
        return not any(self.returns(state))


class Finite(Game):
    """It has no length limit: its longest game fills the board."""

    def is_cut_off(self, state: State) -> bool:
        return False
