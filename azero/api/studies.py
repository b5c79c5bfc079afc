"""`azero study`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from azero.base.arguments import check_workers
from azero.base.errors import RunError, unknown
from azero.base.files import check_new_folder, locked, user_path, write_atomically
from azero.base.settings import flatten
from azero.cluster import on_cluster, open_pool, own_address
from azero.cluster.pool import default_workers
from azero.plugins.registry import load_game
from azero.studies.plan import LIMITS, Plan
from azero.studies.rating import rate, stages_of
from azero.studies.runs import RUNS, runs_of, train_all
from azero.studies.summary import Finding, findings_of, plot, to_csv


@dataclass(frozen=True)
class StudyResult:
    game: str
    anchor: str  # the player whose Elo is 0
    variants: list[Finding]
    files: dict[str, Path]


def study(
    file: str | Path,
    out: str | Path | None = None,
    *,
    against: str | None = None,
    workers: int | None = None,
    address: str | None = None,
    settings: Mapping[str, Any] | None = None,
    report: Callable[[int, int, str], None] = lambda done, total, things: None,
) -> StudyResult:
    """Trains each variant in a TOML file over several seeds, and rates them all on one scale.

    The same call resumes. `out` is `runs/` and the file's name by default. `against` is the plot's
    axis: cpu_time, steps or simulations. `settings` overrides the file by dotted names.
    """
    check_workers(workers, address)
    if against not in (None, *LIMITS):
        raise unknown("--against", str(against), LIMITS)
    plan = Plan.read(user_path(file), flatten(settings or {}))
    folder = user_path(out) if out is not None else Path("runs", Path(file).stem)
    if not (folder / RUNS).is_dir():
        check_new_folder(folder)
    runs, anchor = runs_of(plan, folder.absolute()), load_game(plan.game).ladder[0]
    files = {kind: folder / f"study.{kind}" for kind in ("csv", "png", "pdf")}
    files["results"] = folder / "results.jsonl"

    with locked(folder, "another study"):
        (folder / RUNS).mkdir(exist_ok=True)
        left = [run for run in runs if not run.is_over(plan)]
        address = address or (own_address() if workers != 0 else None)
        if workers is None and not on_cluster(workers, address):
            side_by_side = min(len(left), default_workers())
            workers = side_by_side if side_by_side > 1 else 0
        with open_pool(workers, address) as pool:
            report(len(runs) - len(left), len(runs), "runs")
            for done, _ in enumerate(train_all(pool, left), len(runs) - len(left) + 1):
                report(done, len(runs), "runs")
            stages = {run.path: stages_of(run, plan) for run in runs if not run.failure}
            if not stages:
                raise RunError(f"every run failed, the first because {runs[0].failure}")
            field = list(stages.values())
            elos = rate(pool, plan, field, files["results"], lambda n, of: report(n, of, "games"))
        findings = findings_of(plan, runs, stages, elos)
        write_atomically(files["csv"], to_csv(findings).encode())
        for kind, picture in plot(findings, plan.game, anchor, against or plan.limit).items():
            write_atomically(files[kind], picture)
    return StudyResult(plan.game, anchor, findings, files)
