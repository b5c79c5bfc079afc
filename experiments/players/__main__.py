"""Puzzles, games of three, and games with encoders of their own, each from nothing on one core.

python -m experiments.players [GAME;... [CONFIG [RESULTS]]]

Each game replaces its own part of the results. Its run stays in runs/players: delete it to train
again.
"""

import json
import re
import sys
import tomllib
from pathlib import Path
from typing import Any

import azero
from experiments.pinning import pin_to_one_core

HERE = Path(__file__).parent
_KEPT = "games", "score", "score_interval", "mean_returns", "mean_return_intervals"
_KEPT_IF_CUT_OFF = "cut_off", "ahead_when_cut_off"


def measure(game: str, plan: dict[str, Any]) -> dict[str, Any]:
    if not (run := Path("runs/players", re.sub(r"\W+", "-", game).strip("-"))).exists():
        settings = {"evaluation.share": 0, **plan.get("settings", {})}
        azero.train(game, run, time=plan["time"], workers=0, settings=settings)
    names, matches = {"run": run, "start": f"{run}@0"}, []
    for players in plan["matches"]:
        result = azero.match(game, *(p.format(**names) for p in players), games=plan["games"])
        keys = *_KEPT, *(_KEPT_IF_CUT_OFF if result.cut_off else ())
        matches.append({"players": players, **{key: getattr(result, key) for key in keys}})
    history = azero.show_model(run).provenance
    facts = {key: round(history[key]) for key in ("games", "steps", "cpu_seconds")}
    return {"time": plan["time"], **facts, "matches": matches}


def main(
    games: str = "",
    config: Path | str = HERE / "config.toml",
    out: Path | str = HERE / "results.json",
) -> None:
    pin_to_one_core()
    plans, out = tomllib.loads(Path(config).read_text()), Path(out)
    for game in games.split(";") if games else plans:
        found = measure(game, plans[game])
        results = json.loads(out.read_text()) if out.exists() else {}
        out.write_text(json.dumps(results | {game: found}, indent=1) + "\n")
        print(game, json.dumps(found), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
