"""Checks of a game's rules and notation."""

import itertools

import numpy as np
import pyspiel

from azero.base.points import points
from azero.plugins.contract.trial import Doubtful, Trial, require
from azero.rules.game import Game, State
from azero.rules.payoffs import winners
from azero.rules.picture import Picture
from azero.rules.records import GameRecord


def check_rules(trial: Trial) -> str:
    game, rng, moves = trial.game, np.random.default_rng(trial.seed), 0
    require(game.best_return > 0, "max_utility must be above 0")
    while moves < trial.moves:
        states = [game.initial_state()]
        require(not states[0].is_terminal(), "the game must not be over at the start")
        holds_game = any(v is game.spiel for v in getattr(states[0], "__dict__", {}).values())
        rule = "a state must not keep its game, whose copies lose their attributes: use get_game()"
        require(not holds_game or not vars(game.spiel), rule)
        while not states[-1].is_terminal() and len(states) <= min(game.max_moves, 2 * trial.moves):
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
    if game.payoffs.is_scored:
        _check_returns(game, state)
    players = range(game.payoffs.players)
    rule = f"current_player must be {', '.join(map(str, players))} or CHANCE until the game is over"
    require(mover in (*players, pyspiel.PlayerId.CHANCE), f"{rule}, not {mover}", state)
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
        if again.is_terminal() or not game.allows(again, action, leniently=True):
            break
        again.apply_action(action)
    rule = "the same actions must give the same state: draw random events at chance nodes"
    require((again.history(), str(again)) == (state.history(), str(state)), rule, state)
    if state.is_terminal():
        rule = "current_player must be pyspiel.PlayerId.TERMINAL once the game is over"
        require(state.current_player() == pyspiel.PlayerId.TERMINAL, rule, state)
        _check_returns(game, state)


def _check_returns(game: Game, state: State) -> None:
    """A score may be of any size, and is read all through the game."""
    returns, players = list(state.returns()), game.payoffs.players
    whole = len(returns) == players and np.isfinite(returns).all()
    if game.payoffs.is_scored:
        rule = f"returns must be each player's score so far, as {players} in a list, not {returns}"
        return require(whole, rule, state)
    rule = f"returns must be {'two' if players == 2 else players} numbers that add up to 0"
    require(whole and abs(sum(returns)) < 1e-6, f"{rule}, not {returns}", state)
    rule = f"returns must lie within max_utility, which {returns} do not"
    return require(max(map(abs, game.returns(state))) <= 1 + 1e-6, rule, state)


def check_length(trial: Trial) -> str:
    game, ends = trial.game, [states[-1] for states in trial.games]
    lengths = [len(states) - 1 for states in trial.games]
    found = f"{min(lengths)} to {max(lengths)} moves; "
    if game.payoffs.is_scored:
        scores = np.array([game.returns(state) for state in ends])
        found += f"scores from {points(scores.min())} to {points(scores.max())}"
        if not np.ptp(scores, 0).any():
            raise Doubtful(f"{found}. Self-play learns from their differences, so reward progress.")
    else:
        over = [state for state in ends if state.is_terminal() and not game.is_cut_off(state)]
        best = [winners(game.returns(state)) for state in over]
        wins = [best.count([player]) for player in range(game.payoffs.players)]
        found += "".join(f"player {player} won {count}, " for player, count in enumerate(wins))
        found += f"{len(over) - sum(wins)} drawn, {len(ends) - len(over)} cut off"
        if not any(wins) and not game.judge(ends[0]):
            raise Doubtful(
                f"{found}. Self-play learns from wins, so try a smaller or shorter game."
            )
    if not all(state.is_terminal() for state in ends):
        raise Doubtful(f"{found}. Add a rule that ends a game, such as a limit on its moves.")
    return found


def check_turns(trial: Trial) -> str:
    if trial.game.payoffs.players == 1:
        return "there is one player"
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
    record = GameRecord.of_game(
        game, last.history(), game.returns(last) if last.is_terminal() else None
    )
    game.write_record(record, [f"player {n}" for n in range(game.payoffs.players)])
    return f"moves such as {examples[0]!r} read back"
