"""A run's own games, read in place as a data set."""

import hashlib
import logging
from collections import defaultdict
from pathlib import Path

from azero.base.errors import UserError
from azero.base.files import read_toml, user_path
from azero.data.store import Dataset, Manifest, Shard, Split, split_of
from azero.rules.records import GameRecord
from azero.storage.folder import RunFolder
from azero.storage.run_games import shards_in
from azero.storage.shards import DamagedShard, checksum, read_games

log = logging.getLogger(__name__)


def open_dataset(path: Path | str, digest: str = "") -> Dataset:
    """A data set, or a run. Of a run that has gone on since, the games that had that `digest`."""
    run = RunFolder(user_path(path))
    return RunGames(run, digest) if run.config.exists() else Dataset(path)


class RunGames(Dataset):
    """Each file of games stands for a shard of every split and board that it has games of.

    The targets are those that the run itself was trained on.
    """

    def __init__(self, run: RunFolder, digest: str = "") -> None:
        self.path, self._games = run.path, run.games
        config = read_toml(run.config)
        try:
            game, self.td_lambda = str(config["game"]), float(config["replay"]["td_lambda"])
            self.margin_weight = float(config["search"]["margin_weight"])
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{run.config} is not the config of a run") from None
        shards, so_far = list[Shard](), hashlib.sha256()
        for path in (file.path for file in shards_in(run.games)):
            if so_far.hexdigest() == digest:
                break
            so_far.update((sha256 := checksum(path)).encode())
            try:
                parts = _parts_of(path).items()
                shards += [Shard.of(path, split, games, sha256) for (split, _), games in parts]
            except DamagedShard:
                log.warning("%s is damaged; its games are left out", path)
        if not shards:
            raise UserError(f"{run.path} has no games of self-play: name a data set or another run")
        self.digest = so_far.hexdigest()
        source = {"run": run.path.resolve().name}
        self.manifest = Manifest(game=game, value="search", source=source, shards=tuple(shards))

    def read(self, shard: Shard) -> list[GameRecord]:
        return _parts_of(self._verify(shard))[shard.split, shard.game]

    def _verify(self, shard: Shard) -> Path:
        """A run's files never change, and all were read a moment ago."""
        if not (path := self._games / shard.file).is_file():
            raise UserError(f"{path} has been deleted while it was in use")
        return path


def _parts_of(path: Path) -> dict[tuple[Split, str], list[GameRecord]]:
    parts = defaultdict(list)
    for record in read_games(path):
        parts[split_of(record), record.game].append(record)
    return parts
