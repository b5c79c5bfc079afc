"""A search over settings, on Optuna. It is kept in a folder, and resumes from there."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import jax
import optuna
import tomli_w
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import TrialState

from azero.base.errors import Diverged, Unreachable, UserError
from azero.base.files import (
    check_new_folder,
    check_version,
    locked,
    read_json_log,
    read_text,
    write_atomically,
)
from azero.base.settings import nest
from azero.training.settings import Values
from azero.training.tuning_space import Space

TUNING_FORMAT = 1
_RANDOM_TRIALS = 5  # before the sampler learns from results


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
class Tuning:
    space: Space
    fixed: Values  # the settings that every trial has
    metric: str
    sign: int  # 1 if a higher score is better
    seed: int
    score: Callable[[Values, Path], float]  # runs a trial in that folder
    terms: Values  # a search resumes only if all of these are the same

    def run(self, out: Path, trials: int, report: Callable[[Trial], None]) -> TuneResult:
        """Until `out` holds that many trials."""
        stored, interrupted = out / "tuning.json", False
        if not stored.exists():
            check_new_folder(out)
        with locked(out, "another search"):
            _claim(stored, self.terms)
            study = _study(out, self.sign, self.seed)
            try:
                while len(_trials(study, out)) < trials:
                    trial = study.ask()
                    trial.set_user_attr("settings", drawn := self.space.draw(trial))
                    run = _folder(out, trial.number)
                    try:
                        study.tell(trial, self.score(self.fixed | drawn, run))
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
            done.sort(key=lambda t: math.inf if t.score is None else -self.sign * t.score)
            if done[0].failure:
                raise UserError(f"every trial failed, the first because {done[0].failure}")
            best = tomli_w.dumps(nest(self.fixed | done[0].settings))
            write_atomically(out / "best.toml", best.encode())
        return TuneResult(self.metric, done, out / "best.toml", interrupted)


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
