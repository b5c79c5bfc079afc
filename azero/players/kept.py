"""The players that `Position` has asked for lately, so that each is loaded once."""

import atexit
import contextlib
import threading
from collections.abc import Hashable, Iterator
from pathlib import Path

from azero.base.files import stamp_of
from azero.base.parts import users_parts
from azero.players.names import PlayerSpec, model_file, parse_player
from azero.rules.game import Game
from azero.rules.player import Player

MAX_KEPT = 8

_idle: dict[Hashable, tuple[PlayerSpec, Player]] = {}  # the last to be used comes last
_lock = threading.Lock()


@contextlib.contextmanager
def kept_player(text: str, game: Game) -> Iterator[tuple[PlayerSpec, Player]]:
    """Lends it to one thread. A model is loaded again if its file has changed since."""
    file = model_file(text, game)
    key = text, game, users_parts(), Path.cwd(), file, file and stamp_of(file)
    with _lock:
        kept = _idle.pop(key, None)
    if kept is None:
        spec = parse_player(text, game)
        kept = spec, spec.build(game)
    with contextlib.ExitStack() as unless_it_works:
        unless_it_works.callback(kept[1].close)
        yield kept
        unless_it_works.pop_all()
    with _lock:
        spare = [_idle.pop(key)] if key in _idle else []  # another thread's
        _idle[key] = kept
        spare += [_idle.pop(old) for old in list(_idle)[:-MAX_KEPT]]
    for _, player in spare:
        player.close()


@atexit.register
def close_all() -> None:
    while _idle:
        _idle.popitem()[1][1].close()
