"""Games as SGF."""

from collections.abc import Sequence

from sgfmill import sgf

from azero.rules.game import Game
from azero.rules.records import FORFEIT, GameRecord
from azero_games.go.judge import final_verdict
from azero_games.go.scoring import black_lead
from azero_games.go.setup import Setup


def write_sgf(game: Game, record: GameRecord, names: Sequence[str]) -> str:
    setup = Setup.of(game.initial_state(record.start))
    size, tree = setup.size, sgf.Sgf_game(setup.size)
    root = tree.get_root()
    properties = {"PB": names[0], "PW": names[1], "KM": setup.komi}
    # A count takes dead stones off. With a handicap, the komi is right only under Tromp-Taylor.
    is_counted = record.ending in ("counted", "judged")
    rules = "Chinese" if is_counted and not setup.black else "Tromp-Taylor"
    for key, value in {**properties, "RU": rules, "RE": _result(game, record)}.items():
        root.set(key, value)
    if record.ending != "finished":
        root.set("GC", record.ending)
    root.set_setup_stones(*([divmod(p, size) for p in side] for side in (setup.black, setup.white)))
    if len(setup.black) > 1 and not setup.white and setup.mover:
        root.set("HA", len(setup.black))
    if setup.mover:
        root.set("PL", "w")
    for turn, action in enumerate(record.actions.tolist(), setup.mover):
        point = None if action == size * size else divmod(action, size)
        tree.extend_main_sequence().set_move("bw"[turn % 2], point)
    return str(tree.serialise().decode())


def _result(game: Game, record: GameRecord) -> str:
    if record.returns is None:
        return "Void"
    if record.returns[0] == 0:
        return "0"
    how = "F" if record.ending.startswith(FORFEIT) else "R" * (record.ending == "resigned")
    if record.ending in ("finished", "counted"):
        actions = record.actions.tolist()
        end = game.replay(actions, record.start, len(actions))
        if record.ending == "finished":
            lead = black_lead(end)
        else:
            lead = verdict.lead if (verdict := final_verdict(end)) else 0
        how = f"{abs(lead):g}" if lead * record.returns[0] > 0 else ""
    return f"{'B' if record.returns[0] > 0 else 'W'}+{how}"
