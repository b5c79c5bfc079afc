"""With the same model and simulations, every front end gives the same move."""

import io
import json
from pathlib import Path

import pytest

import azero
from azero.players.names import parse_player
from azero.plugins.registry import load_game
from azero_games.chess.notation import uci
from azero_games.chess.uci.engine import Engine as UciEngine
from azero_games.go.gtp.engine import Engine as GtpEngine
from support.models import random_model, random_states
from support.servers import Http, running

SIMULATIONS = 40


def over_uci(game, player, state):
    played = [uci(game.replay(state.history()[:n]), a) for n, a in enumerate(state.history())]
    lines = f"position startpos moves {' '.join(played)}\ngo nodes {SIMULATIONS}"
    out = io.StringIO()
    with UciEngine(player, 0, out) as engine:
        engine.serve(io.BytesIO(lines.encode()))
    return game.parse_action(state, out.getvalue().splitlines()[-1].split()[1])


def over_gtp(game, player, state):
    with GtpEngine(player, 0) as engine:
        commands = engine.commands()
        commands["boardsize"]("5")
        for number, action in enumerate(state.history()):
            move = game.format_action(game.replay(state.history()[:number]), action)
            commands["play"]("bw"[number % 2], move)
        return game.parse_action(state, commands["genmove"]("bw"[state.current_player()]))


@pytest.mark.parametrize(
    ("name", "over_its_protocol"), [("chess", over_uci), ("go(board_size=5)", over_gtp)]
)
def test_every_front_end_gives_the_move_of_a_match(name, over_its_protocol):
    """The model searches by Gumbel with one leaf, which no front end may change."""
    game, file = load_game(name), Path("model.safetensors").absolute()
    random_model(game, blocks=0).save(file)
    player, states = f"{file}:sims={SIMULATIONS}", random_states(game, 4, longest=9)
    lines = [{"game": name, "actions": state.history()} for state in states]
    with parse_player(player, game).build(game) as built:
        moves = built.choose(states, [None] * len(states))

    rows = [json.dumps(line | {"good": [move]}) for line, move in zip(lines, moves, strict=True)]
    Path("suite.jsonl").write_text("\n".join(rows))
    assert azero.suite("suite.jsonl", player).solved == len(states)

    positions = [azero.Position(**line) for line in lines]
    assert [position.reply(player).actions[-1] for position in positions] == moves
    assert [position.analyse(player).candidates[0].action for position in positions] == moves
    assert [over_its_protocol(game, player, state) for state in states] == moves

    with running(azero.serve, [file]) as server, azero.Client(server.address) as client:
        answers = client.search("model", [s.history() for s in states], simulations=SIMULATIONS)
    assert [answer.action for answer in answers] == moves

    with running(azero.ui, [file]) as page:
        asked = {"model": "model", "simulations": SIMULATIONS}
        assert [Http(page)("move", line | asked)["action"] for line in lines] == moves
