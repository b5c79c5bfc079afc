"""The games that runs and data sets have stored."""

from pathlib import Path

from azero.base.errors import UserError
from azero.base.files import user_path
from azero.data.store import Dataset
from azero.rules.records import GameRecord
from azero.storage.folder import MANIFEST, RunFolder
from azero.storage.shards import read_games


def load_games(path: str | Path) -> list[GameRecord]:
    """Those of a run, oldest first; or of a data set, or of one `.npz` file of either."""
    path = user_path(path)
    if (path / MANIFEST).is_file():
        data = Dataset(path)
        return list(data.records())
    folder = games if (games := RunFolder(path).games).is_dir() else path
    files = [path] if path.is_file() else sorted(folder.glob("*.npz"))
    if not files:
        raise UserError(f"there are no games at {path}: name a run, a data set or an .npz file")
    return [record for file in files for record in read_games(file)]
