"""Takes the loaded plug-ins to other processes, which may be on machines without their files."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from azero.base.errors import UserError
from azero.plugins import catalogue
from azero.plugins.blame import is_installed
from azero.plugins.importing import Source, modules_beside

MAX_BYTES = 32 * 2**20


class Parcel(NamedTuple):
    source: Source
    files: dict[Path, bytes]  # relative to the folder that holds the source; none if installed


def pack() -> list[Parcel]:
    parcels = []
    for source, _ in catalogue.loaded():
        paths = set(_files_of(source.path))
        if sum(path.stat().st_size for path in paths) > MAX_BYTES:
            raise UserError(
                f"the plug-in {source.path} has over {MAX_BYTES >> 20} MB of files, too much to "
                "send to workers: move its runs and data away, or install it on every node"
            )
        root = source.path.parent
        parcels.append(Parcel(source, {p.relative_to(root): p.read_bytes() for p in paths}))
    return parcels


def unpack(parcels: Sequence[Parcel]) -> None:
    """Uses the files in place if they are here and unchanged, and otherwise a temporary copy."""
    os.environ.pop(catalogue.VARIABLE, None)  # the sender has read it
    for source, files in parcels:
        root = source.path.parent
        if not all(_holds(root / name, data) for name, data in files.items()):
            root = Path(tempfile.mkdtemp(prefix="azero-plugin-"))
            atexit.register(shutil.rmtree, root, ignore_errors=True)
            for name, data in files.items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(data)
        catalogue.add(source._replace(path=root / source.path.name))


def _files_of(path: Path) -> Iterator[Path]:
    """The file or the whole package, and the modules beside it that have been imported."""
    if is_installed(path):
        return
    for file in path.rglob("*") if path.is_dir() else [path]:
        parts = file.relative_to(path).parts
        hidden = any(part.startswith((".", "__pycache__")) for part in parts)
        if file.is_file() and not hidden:
            yield file
    yield from filter(Path.is_file, modules_beside(path).values())


def _holds(path: Path, data: bytes) -> bool:
    try:
        return path.read_bytes() == data
    except OSError:
        return False
