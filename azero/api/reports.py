"""`azero report`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from azero.base.errors import UserError
from azero.base.files import make_folder, user_path, user_paths, write_atomically
from azero.frontends.web.charts import MAX_RUNS
from azero.frontends.web.report import HEAD, report_page
from azero.storage.discovery import find_runs
from azero.storage.history import History


@dataclass(frozen=True)
class ReportResult:
    file: Path
    runs: list[str]


def report(
    runs: Sequence[str | Path] | str | Path, out: str | Path = "report.html"
) -> ReportResult:
    """Writes the charts of runs, or of folders of runs. It replaces no file but a report."""
    paths, file = user_paths(runs), user_path(out)
    for path in paths:
        if not find_runs([path]):
            raise UserError(f"there is no run at {path}: name a run's folder, or a folder of runs")
    histories = {name: History(run) for name, run in find_runs(paths).items()}
    if not 1 <= len(histories) <= MAX_RUNS:
        raise UserError(f"a report takes 1 to {MAX_RUNS} runs, not {len(histories)}: name them")
    if file.exists() and not _is_report(file):
        raise UserError(f"{file} exists, and is not a report: name a new file for --out")
    for name, history in histories.items():
        history.update()
        if history.fault:
            raise UserError(f"{name}: {history.fault}")
    make_folder(file.parent)
    write_atomically(file, report_page(histories).encode())
    return ReportResult(file, list(histories))


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(HEAD)) == HEAD.encode()
