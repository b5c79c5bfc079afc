"""Plain solvers that share no code with azero's."""

import functools


def expectimax(state, memo):
    """Player 0's exact value: plain recursion, without pruning."""
    dice = state.get_game().max_chance_outcomes()
    key = tuple(state.history()) if dice else (str(state), state.current_player())
    if key not in memo:
        if state.is_terminal():
            memo[key] = state.returns()[0]
        elif state.is_chance_node():
            memo[key] = sum(
                p * expectimax(state.child(a), memo) for a, p in state.chance_outcomes()
            )
        else:
            values = [expectimax(state.child(a), memo) for a in state.legal_actions()]
            memo[key] = max(values) if state.current_player() == 0 else min(values)
    return memo[key]


@functools.cache
def _memo(game):
    return {}


def exact_values(game, state):
    """The exact value of each move, for the mover."""
    sign = 1 if state.current_player() == 0 else -1
    return {a: sign * expectimax(state.child(a), _memo(game)) for a in state.legal_actions()}
