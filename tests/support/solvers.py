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


def max_n(state):
    """Every player's exact return, if each maximises its own: plain recursion over all paths."""
    if state.is_terminal():
        return list(state.returns())
    if state.is_chance_node():
        shares = [[p * own for own in max_n(state.child(a))] for a, p in state.chance_outcomes()]
        return list(map(sum, zip(*shares, strict=True)))
    values = [max_n(state.child(action)) for action in state.legal_actions()]
    return max(values, key=lambda returns: returns[state.current_player()])


@functools.cache
def _memo(game):
    return {}


def exact_values(game, state):
    """The exact value of each move, for the mover."""
    sign = 1 if state.current_player() == 0 else -1
    return {a: sign * expectimax(state.child(a), _memo(game)) for a in state.legal_actions()}
