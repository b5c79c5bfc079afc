"""The command line of an experiment with several studies: [STUDY,...] [CONFIG [RESULTS]]."""

import json
import os
import sys
import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import azero

Config = dict[str, Any]
Study = Callable[[Config, Path, int], dict[str, Any]]  # its table, a temporary folder, the seed


def run_studies(home: Path, *studies: Study) -> None:
    """Each replaces its own part of the results."""
    os.environ["PJRT_NPROC"] = "1"
    defaults = ["", home / "config.toml", home / "results.json"]
    names, path, out = *sys.argv[1:], *defaults[len(sys.argv) - 1 :]
    config, known = tomllib.loads(Path(path).read_text()), {s.__name__: s for s in studies}
    for name in str(names).split(",") if names else known:
        with tempfile.TemporaryDirectory() as folder:
            result = known[name](config[name], Path(folder), config["seed"])
        results = json.loads(Path(out).read_text()) if Path(out).exists() else {}
        Path(out).write_text(json.dumps(results | {name: result}, indent=1) + "\n")
        print(name, json.dumps(result))


def match(game: str, first: str, second: str, games: int, **options: Any) -> dict[str, Any]:
    result = azero.match(game, first, second, games=games, **options)
    counts = "games", "wins", "draws", "losses", "distinct_games", "score"
    interval = [round(end, 3) for end in result.score_interval]
    return {**{key: getattr(result, key) for key in counts}, "score_interval": interval}


def elos(
    game: str, players: dict[str, str], games: int, folder: Path, **options: Any
) -> dict[str, list[int]]:
    """By label: each player's Elo in a tournament, and the ends of its interval."""
    rated = azero.rate(game, [*players.values()], games=games, out=folder / "ratings", **options)
    found = {r.player: [round(r.elo), *map(round, r.elo_interval)] for r in rated.ratings}
    return {label: found[name] for label, name in players.items()}
