"""`azero tune`: a search over settings, on Optuna."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import optuna
import tomli_w
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import TrialState

from azero.api.fitting import check_suits, fit, validate
from azero.api.matches import match
from azero.api.training import train
from azero.base.arguments import check_range, check_workers
from azero.base.errors import Diverged, Unreachable, UserError, unknown
from azero.base.files import (
    check_new_folder,
    check_version,
    locked,
    read_json_log,
    read_text,
    user_path,
    write_atomically,
)
from azero.base.settings import flatten, nest
from azero.data.store import Dataset
from azero.players.names import parse_player
from azero.training.config import Values, game_of, resolve
from azero.training.preparation import limits_of, prepare
from azero.training.tuning_space import Space

TUNING_FORMAT = 1
_FIT_METRICS = {"loss": -1, "policy_loss": -1, "value_mse": -1, "top1": 1, "in_target": 1}  # signs
_RANDOM_TRIALS = 5  # before the sampler learns from results
_POSITIONS = 20_000  # of the validation split


@dataclass(frozen=True)
class Trial:
    number: int
    settings: Values
    score: float | None  # None if it failed
    run: Path
    failure: str | None


@dataclass(frozen=True)
class TuneResult:
    metric: str
    trials: list[Trial]  # the best first
    best: Path  # its config
    interrupted: bool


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
        result = match(values["game"], run.absolute(), str(self.opponent), games=self.games)
        if result.interrupted:
            raise KeyboardInterrupt
        return result.score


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
    fixed, data = space.fixed, None if dataset is None else Dataset(dataset)
    metrics = _FIT_METRICS if data else {"score": 1}
    if (metric := metric or next(iter(metrics))) not in metrics:
        raise unknown("--metric", metric, metrics)
    if data:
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

    stored, interrupted = out / "tuning.json", False
    if not stored.exists():
        check_new_folder(out)
    with locked(out, "another search"):
        _claim(stored, space.values | vars(task) | {"dataset": data and data.digest})
        study = _study(out, metrics[metric], resolved.seed)
        try:
            while len(_trials(study, out)) < trials:
                trial = study.ask()
                trial.set_user_attr("settings", drawn := space.draw(trial))
                run = _folder(out, trial.number)
                try:
                    study.tell(trial, task.score(fixed | drawn, run, workers, address))
                except Unreachable:
                    raise
                except (Diverged, UserError) as error:  # others are no fault of the settings
                    trial.set_user_attr("failure", str(error))
                    study.tell(trial, state=TrialState.FAIL)
                jax.clear_caches()
                report(_trials(study, out)[-1])
        except KeyboardInterrupt:
            if not _trials(study, out):
                raise
            interrupted = True
        done = _trials(study, out)
        done.sort(key=lambda t: math.inf if t.score is None else -metrics[metric] * t.score)
        if done[0].failure:
            raise UserError(f"every trial failed, the first because {done[0].failure}")
        best = tomli_w.dumps(nest(fixed | done[0].settings))
        write_atomically(out / "best.toml", best.encode())
    return TuneResult(metric, done, out / "best.toml", interrupted)


def _claim(path: Path, search: Values) -> None:
    search = json.loads(json.dumps(search, default=str))
    if not path.exists():
        text = json.dumps({"format": TUNING_FORMAT, "search": search}, indent=1)
        write_atomically(path, text.encode())
    try:
        stored = json.loads(read_text(path))
        check_version(path, stored["format"], TUNING_FORMAT)
        before = dict(stored["search"])
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged: choose a new --out") from None
    for key in before | search:
        if before.get(key) != search.get(key):
            raise UserError(f"{path.parent} is a search with another {key}: choose a new --out")


def _study(out: Path, sign: int, seed: int) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    journal = str(out / "trials.log")
    Path(f"{journal}.lock").unlink(missing_ok=True)  # a killed search's: this one has the folder
    if Path(journal).exists():
        whole = b"".join(Path(journal).read_bytes().rpartition(b"\n")[:2])
        write_atomically(Path(journal), whole)  # a crash may have torn the last line
        list(read_json_log(Path(journal)))  # which names any other damage
    study = optuna.create_study(
        storage=JournalStorage(JournalFileBackend(journal, JournalFileOpenLock(journal))),
        study_name="azero",
        direction="maximize" if sign > 0 else "minimize",
        load_if_exists=True,
    )
    seed = (seed + len(study.trials)) % 2**32  # so that a resumed search draws afresh
    study.sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed)
    return study


def _trials(study: optuna.Study, out: Path) -> list[Trial]:
    """Those that have ended. One that was cut short does not count."""
    return [
        Trial(
            t.number,
            t.user_attrs["settings"],
            t.value,
            _folder(out, t.number),
            t.user_attrs.get("failure"),
        )
        for t in study.get_trials(states=(TrialState.COMPLETE, TrialState.FAIL))
    ]


def _folder(out: Path, number: int) -> Path:
    return out / f"trial-{number:03d}"
