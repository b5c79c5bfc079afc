"""`azero tune`."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from azero.api.fitting import check_suits, fit, validate
from azero.api.matches import match
from azero.api.training import train
from azero.base.arguments import check_range, check_workers
from azero.base.errors import UserError, unknown
from azero.base.files import user_path
from azero.base.settings import flatten
from azero.data.runs import open_dataset
from azero.players.names import parse_player
from azero.plugins.registry import load_game
from azero.training.config import game_of, resolve
from azero.training.preparation import limits_of, prepare
from azero.training.settings import Values
from azero.training.tuning import Trial, TuneResult, Tuning
from azero.training.tuning_space import Space

_FIT_METRICS = {"loss": -1, "policy_loss": -1, "value_mse": -1, "top1": 1, "in_target": 1}  # signs
_POSITIONS = 20_000  # of the validation split


@dataclass(frozen=True)
class _Task:
    """What every trial does. A search resumes only if all of this is the same."""

    dataset: str | Path | None
    init: str | Path | None
    time: str | float | None
    steps: int | None
    metric: str
    opponent: str | None
    games: int

    def score(self, values: Values, run: Path, workers: int | None, address: str | None) -> float:
        call: dict[str, Any] = {"init": self.init, "time": self.time, "steps": self.steps}
        if self.dataset:
            if fit(self.dataset, run, settings=values, **call).interrupted:
                raise KeyboardInterrupt
            found = validate(self.dataset, run, split="validation", positions=_POSITIONS)
            figures = vars(found) | {"loss": found.policy_loss + (found.value_mse or 0)}
            return float(figures[self.metric] or 0)
        call |= {"workers": workers, "address": address}
        if train(values["game"], run, settings=values, **call).interrupted:
            raise KeyboardInterrupt
        payoffs = load_game(values["game"]).payoffs
        rival = run.absolute() if payoffs.is_shared else str(self.opponent)
        rivals = [rival] * (payoffs.players - 1)
        result = match(values["game"], run.absolute(), *rivals, games=self.games)
        if result.interrupted:
            raise KeyboardInterrupt
        return result.mean_returns[0] if result.score is None else result.score


def tune(
    config: str | Path,
    out: str | Path,
    *,
    dataset: str | Path | None = None,
    trials: int = 10,
    time: str | float | None = None,
    steps: int | None = None,
    init: str | Path | None = None,
    metric: str | None = None,
    opponent: str | None = None,
    games: int = 100,
    workers: int | None = None,
    address: str | None = None,
    settings: Mapping[str, Any] | None = None,
    report: Callable[[Trial], None] = lambda trial: None,
) -> TuneResult:
    """Searches the config's `[tune]` table, until `out` holds that many trials.

    With a `dataset`, a trial is a fit, judged by `metric` on the validation split. Without, it is
    self-play, judged by its score in `games` against `opponent`. `time` and `steps` limit each.
    """
    space, out = Space(user_path(config), flatten(settings or {})), user_path(out)
    check_range("trials", trials, 1)
    check_range("games", games, 1)
    workers = 0 if workers is None and not address else workers
    check_workers(workers, address)
    limits_of(time, steps)
    fixed, data = space.fixed, None if dataset is None else open_dataset(dataset)
    metrics = _FIT_METRICS if data else {"score": 1}
    if (metric := metric or next(iter(metrics))) not in metrics:
        raise unknown("--metric", metric, metrics)
    if data:
        if not data.manifest.finished:
            raise UserError(f"{dataset} is unfinished: run the command that began it again")
        fixed = {"game": data.manifest.game} | fixed
        check_suits(data, game_of(fixed))
        if opponent:
            raise UserError("a fit is judged on validation games: drop --opponent")
        if not data.positions("validation"):
            raise UserError(f"{dataset} has no validation games: make one with more games")
        valued = (r.returns or r.searched for s in data.shards("validation") for r in data.read(s))
        if metric == "value_mse" and not any(valued):
            raise UserError(f"{dataset} has no value targets: choose another --metric")
    else:
        ladder = game_of(fixed).ladder
        parse_player(opponent := opponent or ladder[len(ladder) // 2], game_of(fixed))
    for values in space.extremes():
        resolved = prepare(fixed | values, None, init)[0] if init else resolve(fixed | values)
    task = _Task(dataset, init, time, steps, metric, opponent, games)

    tuning = Tuning(
        space,
        fixed,
        metric,
        metrics[metric],
        resolved.seed,
        functools.partial(task.score, workers=workers, address=address),
        space.values | vars(task) | {"dataset": data and data.digest},
    )
    return tuning.run(out, trials, report)
