"""A tiny game for any number of players, in which every path pays each of them differently."""

import random

import numpy as np
import pyspiel

_Type = pyspiel.GameType
MOVES, ODDS = 3, [(0, 0.7), (1, 0.3)]


def grab(players, depth=4, dice=False, scale=1.0, utility="GENERAL_SUM", name="grab"):
    """Its type and its class. With a zero sum, it pays only at the end, and at most 1."""
    at_the_end = utility == "ZERO_SUM"
    kind = _Type(
        name,
        "Grab",
        _Type.Dynamics.SEQUENTIAL,
        _Type.ChanceMode.EXPLICIT_STOCHASTIC if dice else _Type.ChanceMode.DETERMINISTIC,
        _Type.Information.PERFECT_INFORMATION,
        getattr(_Type.Utility, utility),
        _Type.RewardModel.TERMINAL if at_the_end else _Type.RewardModel.REWARDS,
        players,
        players,
        False,
        False,
        False,
        True,
    )
    length, most = depth * (1 + dice), 1.0 if at_the_end else 1e9  # a bound that says nothing

    def rewards(history):
        rng = random.Random(repr(history))
        drawn = np.array([rng.random() for _ in range(players)])
        if at_the_end:
            return (drawn - drawn.mean()) * (len(history) == length)
        return scale * (drawn[:1].repeat(players) if utility == "IDENTICAL" else drawn)

    class State(pyspiel.State):
        def current_player(self):
            moves = self.history()
            if len(moves) == length:
                return pyspiel.PlayerId.TERMINAL
            if dice and len(moves) % 2:
                return pyspiel.PlayerId.CHANCE
            return sum(move > 0 for move in moves[:: 1 + dice]) % players  # 0 keeps the turn

        def is_terminal(self):
            return len(self.history()) == length

        def _legal_actions(self, player):
            return list(range(MOVES))

        def chance_outcomes(self):
            return ODDS

        def _apply_action(self, action):
            self.paid = (self.paid + rewards([*self.history(), action])).tolist()

        def returns(self):
            return self.paid

        def _action_to_string(self, player, action):
            return "abc"[action]

        def __str__(self):
            return str(self.history())

    class Observer:
        def __init__(self):
            self.tensor = np.zeros(length * MOVES, np.float32)
            self.dict = {"observation": self.tensor}

        def set_from(self, state, player):
            self.tensor[:] = 0
            self.tensor[[n * MOVES + move for n, move in enumerate(state.history())]] = 1

        def string_from(self, state, player):
            return str(state)

    class Game(pyspiel.Game):
        def __init__(self, parameters=None):
            facts = pyspiel.GameInfo(MOVES, 2 * dice, players, -most, most, None, depth)
            super().__init__(kind, facts, {})

        def new_initial_state(self):
            state = State(self)
            state.paid = [0.0] * players
            return state

        def make_py_observer(self, iig_obs_type=None, params=None):
            return Observer()

    return kind, Game
