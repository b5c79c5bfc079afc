"""`azero games`."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass

import pyspiel

import azero
from azero.base.arguments import check_range
from azero.base.errors import UserError
from azero.plugins import catalogue, contract
from azero.plugins.contract import Finding
from azero.plugins.contract.trial import Trial
from azero.plugins.registry import Unsuitable, load_game, open_game

_TOKEN_RUN = {
    "network.channels": 8,
    "network.blocks": 1,
    "search.simulations": 2,
    "selfplay.games": 8,
    "selfplay.max_moves": 30,
    "learner.batch_size": 16,
    "learner.optimizer": "adamw",  # it compiles sooner
    "learner.publish_steps": 2,
    "evaluation.share": 0,
}


@dataclass(frozen=True)
class PlayableGame:
    name: str
    actions: int
    chance: bool
    encoders: list[str]  # the default first
    pretrained: bool
    plugin: str  # its file, if a user's plug-in serves it
    players: int


@dataclass(frozen=True)
class UnplayableGame:
    name: str
    reason: str


@dataclass(frozen=True)
class GamesResult:
    playable: list[PlayableGame]
    unplayable: list[UnplayableGame]


@dataclass(frozen=True)
class CheckResult:
    game: str
    ok: bool  # no check failed; there may be warnings
    checks: list[Finding]
    error: str | None  # the first failure, with its file


def games() -> GamesResult:
    """Every game of OpenSpiel and of the plug-ins, with its default parameters."""
    result = GamesResult([], [])
    for name in sorted({*catalogue.families(), *pyspiel.registered_names()}):
        try:
            game = load_game(name)
        except UserError as error:
            reason = error.reason if isinstance(error, Unsuitable) else str(error)
            result.unplayable.append(UnplayableGame(name, reason))
            continue
        encoders = list(dict.fromkeys(encoder.name for encoder in game.all_encoders()))
        actions, players = game.spiel.num_distinct_actions(), game.payoffs.players
        pretrained = bool(game.shipped_models())
        result.playable.append(
            PlayableGame(name, actions, game.has_chance, encoders, pretrained, game.origin, players)
        )
    return result


def check_game(
    game: str,
    *,
    encoder: str = "",
    moves: int = 4000,
    seed: int = 0,
    report: Callable[[Finding], None] = lambda finding: None,
) -> CheckResult:
    """Tests a game and one of its encoders by about that many random moves, and trains briefly."""
    check_range("moves", moves, 100, 100_000)
    check_range("seed", seed, 0)
    rules, checks = open_game(game), []
    rules.encoder_class(encoder)
    trial = Trial(rules, encoder, seed, moves)
    for finding in contract.findings(trial):
        checks.append(finding)
        report(finding)
    if any(finding.status == "failed" for finding in checks):
        checks.append(Finding("training", "skipped", "mend what failed first"))
    else:
        checks.append(contract.attempt("training", _train, trial))
    report(checks[-1])
    failed = next((finding for finding in checks if finding.status == "failed"), None)
    error = str(contract.refusal(rules, failed)) if failed else None
    return CheckResult(rules.name, not failed, checks, error)


def _train(trial: Trial) -> str:
    name, settings = trial.game.name, _TOKEN_RUN | {"network.encoder": trial.encoder_name}
    with tempfile.TemporaryDirectory() as folder:
        run = azero.train(name, folder, steps=4, workers=0, seed=trial.seed, settings=settings)
        if run.interrupted:
            raise KeyboardInterrupt
        rivals = ["random"] * (trial.game.payoffs.players - 1)
        azero.match(name, f"{run.model}:sims=0", *rivals, games=2)
    return f"{run.steps} steps on {run.positions} positions; the model loads and plays"
