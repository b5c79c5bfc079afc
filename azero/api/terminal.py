"""`azero play`."""

import contextlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from azero.base.arguments import check_range
from azero.base.errors import UserError
from azero.base.points import points
from azero.players.names import AnyPlayer, parse_player
from azero.players.network import NetworkPlayer
from azero.plugins.registry import load_game
from azero.rules.game import Game, State
from azero.rules.payoffs import Returns, winners
from azero.rules.player import Forfeit, Player, Resignation

HELP = "Type a move, or: hint, undo, moves, quit."


def play(
    game: str,
    opponent: AnyPlayer,
    *,
    second: bool = False,
    seat: int | None = None,
    hints: str | Path | None = None,
    seed: int | None = None,
    ask: Callable[[str], str] = input,
    say: Callable[[str], None] = print,
) -> None:
    """One game against a person, who moves first or `second`, or is OpenSpiel's player `seat`.

    The opponent has all other seats. Hints come from `hints`, or else from the opponent.
    """
    rules = load_game(game)
    check_range("seed", seed or 0, 0)
    spec = parse_player(opponent, rules)
    helper = parse_player(hints or ("mcts" if spec.identity == "random" else opponent), rules)
    rng = np.random.default_rng(seed)
    state = rules.random_opening(0, rng)
    person = _seat(rules, state, second, seat)
    alone = f"You play alone, with hints from {helper.name}"
    against = f"You are {rules.side_name(person)}, against {spec.name}"
    say(f"{against if rules.payoffs.players > 1 else alone}. {HELP}")
    earlier: list[State] = []  # before each of the person's moves
    with spec.build(rules) as player, helper.build(rules) as adviser, contextlib.suppress(EOFError):
        while not state.is_terminal():
            if state.is_chance_node():
                action = rules.random_action(state, rng)
                say(f"Chance: {state.action_to_string(action)}")
            elif state.current_player() != person:
                try:
                    (action,) = player.choose([state], [rng])
                except Forfeit as reason:
                    how = "resigns" if isinstance(reason, Resignation) else f"forfeits: {reason}"
                    return say(f"{spec.name} {how}. You win.")
                who = f" ({rules.side_name(state.current_player())})" * (rules.payoffs.players > 2)
                say(f"{spec.name}{who} plays {rules.format_action(state, action)}")
            else:
                paid = ", ".join(map(points, rules.paid([state])[0].tolist()))
                say(f"\n{rules.draw(state)}\n" + f"Score: {paid}\n" * rules.payoffs.is_scored)
                choice = _ask_move(
                    rules, state, bool(earlier), lambda s: _hint(adviser, s, rng), ask, say
                )
                if choice is None:
                    state = earlier.pop()
                    continue
                earlier.append(state)
                action = choice
            state = state.child(action)
        say(f"\n{rules.draw(state)}\n\n{_verdict(rules, rules.returns(state), person)}")
    return None


def _seat(game: Game, first: State, second: bool, seat: int | None) -> int:
    players = game.payoffs.players
    if second and players == 1:
        raise UserError("a puzzle has no --second")
    if second and seat is not None:
        raise UserError("give either --second or --seat")
    if seat is None:
        return (first.current_player() + second) % players
    check_range("seat", seat, 0, players - 1)
    return seat


def _verdict(game: Game, returns: Returns, person: int) -> str:
    score, best = f"You score {points(returns[person])}.", winners(returns)
    if game.payoffs.is_shared:
        return score
    place = "You lose." if person not in best else "You win." if len(best) == 1 else "It is a draw."
    return f"{score} {place}" if game.payoffs.is_scored else place


def _ask_move(
    game: Game,
    state: State,
    can_undo: bool,
    hint: Callable[[State], str],
    ask: Callable[[str], str],
    say: Callable[[str], None],
) -> int | None:
    """A legal move, or None to undo. Quitting raises `EOFError`, as the end of the input does."""
    while True:
        text = ask(f"{game.side_name(state.current_player())}> ").strip()
        match text.lower():
            case "quit" | "exit" | "resign":
                raise EOFError
            case "undo" if can_undo:
                return None
            case "undo":
                say("There is nothing to undo.")
            case "hint":
                say(hint(state))
            case "moves":
                say(", ".join(game.format_action(state, a) for a in game.legal_actions(state)))
            case "" | "help" | "?":
                say(HELP)
            case _:
                try:
                    return game.parse_action(state, text)
                except UserError as error:
                    say(str(error))


def _hint(adviser: Player, state: State, rng: np.random.Generator) -> str:
    name = adviser.game.format_action
    if isinstance(adviser, NetworkPlayer):
        (result,) = adviser.analyse([state])
        best = np.argsort(-result.policy)[:3]
        shares = ", ".join(
            f"{name(state, int(result.actions[i]))} {result.policy[i]:.0%}" for i in best
        )
        certainty = "proven" if result.proven else "expected"
        score = adviser.game.payoffs.written(adviser.game.payoffs.score(result.value))
        return f"Hint: {name(state, result.action)} ({certainty} score {score}; policy {shares})"
    try:
        return f"Hint: {name(state, adviser.choose([state], [rng])[0])}"
    except Forfeit as reason:
        return f"No hint: {reason}"
