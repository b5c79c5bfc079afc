"""Checks of a game's rules and notation."""

import itertools

import numpy as np
import pyspiel

from azero.plugins.contract.trial import Doubtful, Trial, require
from azero.rules.game import MAX_MOVES, Game, State
from azero.rules.picture import Picture
from azero.rules.records import GameRecord


def check_rules(trial: Trial) -> str:
    game, rng, moves = trial.game, np.random.default_rng(trial.seed), 0
    require(game.spiel.max_utility() > 0, "max_utility must be above 0")
    while moves < trial.moves:
        states = [game.initial_state()]
        require(not states[0].is_terminal(), "the game must not be over at the start")
        holds_game = any(v is game.spiel for v in getattr(states[0], "__dict__", {}).values())
        rule = "a state must not keep its game, whose copies lose their attributes: use get_game()"
        require(not holds_game or not vars(game.spiel), rule)
        while not states[-1].is_terminal() and len(states) <= min(MAX_MOVES, 2 * trial.moves):
            state, before = states[-1], str(states[-1])
            _check_moves(game, state)
            states.append(state.child(game.random_action(state, rng)))
            shared = "a move must leave the parent state as it was: keep no board in the class"
            require(str(state) == before, shared, state)
        _check_end(game, states[-1])
        trial.games.append(states)
        moves += len(states) - 1
    return f"{len(trial.games)} random games, with {moves:,} moves"


def _check_moves(game: Game, state: State) -> None:
    spiel, mover = game.spiel, state.current_player()
    rule = "current_player must be 0, 1 or CHANCE until the game is over"
    require(mover in (0, 1, pyspiel.PlayerId.CHANCE), f"{rule}, not {mover}", state)
    if mover == pyspiel.PlayerId.CHANCE:
        require(game.has_chance, "a game with chance must have max_chance_outcomes above 0", state)
        outcomes = state.chance_outcomes()
        pairs = isinstance(outcomes, list | tuple) and np.shape(outcomes)[1:] == (2,)
        require(pairs, "chance_outcomes must return a list of (action, odds)", state)
        odds = np.array(outcomes)[:, 1]
        fair = abs(odds.sum() - 1) < 1e-4 and odds.min() >= 0
        require(fair, f"the odds of chance_outcomes must add up to 1, not {odds.sum():g}", state)
        return
    actions, size = list(game.legal_actions(state)), spiel.num_distinct_actions()
    require(actions, "a player must have a legal action: add a pass, or end the game", state)
    rule = "legal actions must be in ascending order, without repeats"
    require(actions == sorted(set(actions)), rule, state)
    rule = f"legal actions must lie from 0 to below num_distinct_actions, which is {size}"
    require(actions[0] >= 0 and actions[-1] < size, rule, state)


def _check_end(game: Game, state: State) -> None:
    again = game.initial_state()
    for action in state.history():
        if again.is_terminal() or action not in again.legal_actions():
            break
        again.apply_action(action)
    rule = "the same actions must give the same state: draw random events at chance nodes"
    require((again.history(), str(again)) == (state.history(), str(state)), rule, state)
    if state.is_terminal():
        rule = "current_player must be pyspiel.PlayerId.TERMINAL once the game is over"
        require(state.current_player() == pyspiel.PlayerId.TERMINAL, rule, state)
        returns = list(state.returns())
        rule = f"returns must be two numbers that add up to 0, not {returns}"
        require(len(returns) == 2 and abs(sum(returns)) < 1e-6, rule, state)
        rule = f"returns must lie within max_utility, which {returns} do not"
        require(abs(game.value(state)) <= 1 + 1e-6, rule, state)


def check_length(trial: Trial) -> str:
    game, ends = trial.game, [states[-1] for states in trial.games]
    lengths = [len(states) - 1 for states in trial.games]
    values = [game.value(s) for s in ends if s.is_terminal() and not game.is_cut_off(s)]
    first, second = (sum(sign * value > 0 for value in values) for sign in (1, -1))
    found = (
        f"{min(lengths)} to {max(lengths)} moves; player 0 won {first}, player 1 won {second}, "
        f"{len(values) - first - second} drawn, {len(ends) - len(values)} cut off"
    )
    if not first + second:
        raise Doubtful(f"{found}. Self-play learns from wins, so try a smaller or shorter game.")
    if not all(state.is_terminal() for state in ends):
        raise Doubtful(f"{found}. Add a rule that ends a game, such as a limit on its moves.")
    return found


def check_turns(trial: Trial) -> str:
    turns = zip((g for g, _ in trial.turns), trial.movers.tolist(), strict=True)
    kept = [a == b for a, b in itertools.pairwise(turns) if a[0] == b[0]]
    if not any(kept):
        return "the players take turns"
    if all(kept):
        raise Doubtful("the turn never passes: change current_player when a move is applied")
    return f"{np.mean(kept):.1%} of moves keep the turn; values follow the mover, not the depth"


def check_notation(trial: Trial) -> str:
    game, rng, examples = trial.game, np.random.default_rng(trial.seed), []
    for row in trial.spread(trial.moves // 100):
        state = trial.states[row]
        require(game.draw(state), "a state must have a text: define __str__", state)
        picture = game.picture(state, state.current_player())
        require(isinstance(picture, Picture | None), "picture must return an azero.Picture", state)
        for action in rng.permutation(game.legal_actions(state))[:8].tolist():
            text = game.format_action(state, action)
            rule = f"parse_action must read {text!r} as action {action}: give each its own name"
            require(game.parse_action(state, text) == action, rule, state)
        examples.append(text)
    last = trial.games[0][-1]
    value = game.value(last) if last.is_terminal() else None
    game.write_record(GameRecord.of_moves(game.name, last.history(), value), ["a", "b"])
    return f"moves such as {examples[0]!r} read back"
