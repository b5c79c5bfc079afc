"""Each switch on Connect Four, at equal CPU time. It resumes from results.jsonl.

python -m experiments.ablation [CONFIG [RESULTS]]
"""

import os
import sys
import tempfile
import tomllib
from pathlib import Path
from statistics import mean
from typing import Any

from azero.base.files import append_json, read_json_log
from azero.base.settings import flatten
from experiments.budget import train_for
from experiments.pons import player_mistakes
from experiments.tables import markdown

HERE = Path(__file__).parent


def measure(config: dict[str, Any], variant: str, seed: int) -> dict[str, Any]:
    settings = flatten(config["base"]) | flatten(config["variants"].get(variant, {}))
    with tempfile.TemporaryDirectory() as folder:
        train_for(config["cpu_seconds"], Path(folder), seed, settings)
        log = [row for _, row in read_json_log(Path(folder) / "metrics.jsonl")]
        mistakes = {search: player_mistakes(f"{folder}:{search}") for search in config["searches"]}
    result = {"variant": variant, "seed": seed, "positions": log[-1]["positions"], **mistakes}
    if wrong := [row[key] for row in log if (key := "wrong_resignation_share") in row]:
        result["wrong_resignation_share"] = round(mean(wrong), 4)
    return result


def main(config_path: Path = HERE / "config.toml", results: Path = HERE / "results.jsonl") -> None:
    os.environ["PJRT_NPROC"] = "1"
    config = tomllib.loads(config_path.read_text())
    searches = config["searches"]

    def runs(variant: str, seeds: int) -> list[dict[str, Any]]:
        found = [row for _, row in read_json_log(results) if row["variant"] == variant]
        for seed in range(len(found), seeds):
            found.append(measure(config, variant, seed))
            append_json(results, found[-1])
        return found

    def choosing(rows: list[dict[str, Any]]) -> float:
        return mean(row[search]["choose"] for row in rows for search in searches)

    base = choosing(runs("base", config["seeds"]))
    first = {variant: choosing(runs(variant, 1)[:1]) for variant in config["variants"]}
    table = []
    for variant in ["base", *first]:
        close = abs(first.get(variant, base) - base) <= config["close"]
        rows = runs(variant, config["seeds"] if close else 1)
        report = [f"{mean(row[search]['report'] for row in rows):.1f}" for search in searches]
        table.append([variant, len(rows), f"{choosing(rows) - base:+.2f}", *report])
    print(markdown(["Variant", "Seeds", "Choosing half", *searches], table))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
