"""The `models` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import azero
from azero.base.durations import clock
from azero.cli import options
from azero.cli.output import print_facts, print_json, print_table

if TYPE_CHECKING:
    from azero.api.models import ModelInfo

app = typer.Typer(rich_markup_mode=None, help="Named models, which serve wherever a player does.")


@app.command("list")
def list_(plugins: options.Plugins = None, as_json: options.Json = False) -> None:
    """List the shipped models and your own."""
    result = azero.list_models()
    if as_json:
        return print_json(result)
    rows = [
        (m.name, m.game, _network(m), f"{m.parameters:,}", m.description) for m in result.models
    ]
    print_table(["name", "game", "network", "weights", "description"], rows, text=(0, 1, 2, 4))
    return print(f"\nYour own are in {result.folder}")


@app.command()
def create(
    name: Annotated[str, Argument(help="Letters, digits, dots, dashes and underscores.")],
    game: Annotated[
        str | None, Argument(help="The game of a new network, or of pretrained.")
    ] = None,
    source: Annotated[
        str | None, Option("--from", metavar="MODEL", help="Copy this model or run's newest.")
    ] = None,
    description: Annotated[str, Option(help="What it is, for people.")] = "",
    seed: options.Seed = 0,
    overrides: options.Overrides = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Name a copy of a model, or a new, untrained network."""
    settings = options.settings(overrides)
    result = azero.create_model(
        name, game, source=source, description=description, seed=seed, settings=settings
    )
    print_json(result) if as_json else _print_model(result)


@app.command()
def show(
    model: options.Model,
    game: Annotated[str | None, Argument(help="For pretrained: which game's.")] = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Say what a model is, and how it was trained. --json has its whole recipe."""
    result = azero.show_model(model, game)
    print_json(result) if as_json else _print_model(result)


@app.command()
def export(
    model: options.Model,
    out: Annotated[Path, Option(help="A new folder.")],
    game: Annotated[
        str | None, Argument(help="For pretrained, or for another board than the model's own.")
    ] = None,
    int8: Annotated[bool, Option("--int8", help="Store the weights in 8 bits.")] = False,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Write a model as ONNX, with a description of its inputs and vectors to test against."""
    result = azero.export_model(model, game, out=out, int8=int8)
    if as_json:
        return print_json(result)
    facts = {"wrote": f"model.onnx, model.json and vectors.npz in {result.out}"}
    facts |= {"game": result.game, "size": f"{result.bytes / 1000:,.0f} KB"}
    for name, shape in result.inputs.items():
        facts[f"input {name}"] = " x ".join(map(str, shape))
    for name, shape in result.outputs.items():
        error = f"within {result.largest_errors[name]:.1g} of the vectors"
        facts[f"output {name}"] = f"{' x '.join(map(str, shape))}, {error}"
    first, *rows = facts.items()
    return print_table(first, rows, text=(0, 1))


def _print_model(model: "ModelInfo") -> None:
    facts = {"name": model.name, "description": model.description, "game": model.game}
    facts["network"] = f"{_network(model)}, {model.parameters:,} weights"
    facts["plays with"] = "{algorithm} search, {simulations} simulations".format_map(model.play)
    stages = [model.provenance]
    while earlier := stages[0].get("init"):
        stages.insert(0, earlier)
    for number, stage in enumerate(stages, 1):
        facts[f"training {number}" if len(stages) > 1 else "training"] = _history(stage)
    print_facts(facts | {"file": str(model.path), "sha256": model.sha256})


def _network(model: "ModelInfo") -> str:
    kind = "" if (name := model.network["architecture"]) == "auto" else f"{name} "
    return kind + "{channels}x{blocks} on {encoder}".format_map(model.network)


def _history(stage: dict[str, Any]) -> str:
    if not stage.get("steps"):
        return "none"
    games = "games of self-play"
    if "dataset" in stage:
        source = stage["dataset"].get("source", {})
        teachers = dict.fromkeys(part.get("teacher") for part in source.get("joined", [source]))
        games = "games of a data set"
        if all(teachers):
            games = f"games labelled by {' and '.join(teachers)}"
    used = f"{clock(stage['seconds'])}, and {clock(stage['cpu_seconds'])} of CPU time"
    return f"{stage['steps']:,} steps on {stage['games']:,} {games}, in {used}"
