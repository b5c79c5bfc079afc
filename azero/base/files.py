"""Writing files so that a crash loses nothing, and reading text as people save it."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, TypeVar

import filelock

from azero.base.charsets import charsets_of
from azero.base.errors import TooNew, UserError

PARTIAL = ".partial"  # the suffix of anything that is still being written
MAX_TEXT_BYTES = 64 * 2**20
_LOCK_PATIENCE = 0.25  # seconds, since `is_locked` holds the lock for an instant
_LOCK = ".lock"

Name = TypeVar("Name", bound=str | Path | Callable)


def user_path(text: str | Path) -> Path:
    """With ~ expanded. `Path.expanduser` raises for a user that does not exist."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def several(given: Sequence[Name] | Name) -> list[Name]:
    """A lone name or path stands for a list of one."""
    return [given] if isinstance(given, str | Path) or callable(given) else list(given)


def user_paths(given: Sequence[str | Path] | str | Path) -> list[Path]:
    return list(map(user_path, several(given)))


def write_atomically(path: Path, data: bytes) -> None:
    """After a crash, `path` holds either its old contents or all of `data`."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def make_folder(path: Path) -> None:
    """Creates `path` if need be, and makes sure that it can be written to."""
    probe = path / f".{os.getpid()}{PARTIAL}"
    try:
        path.mkdir(parents=True, exist_ok=True)
        probe.touch()
        probe.unlink(missing_ok=True)
    except OSError as error:
        reason = "it is a file" if path.is_file() else error.strerror
        raise UserError(f"cannot write to the folder {path}: {reason}. Choose another.") from None


@contextlib.contextmanager
def locked(
    folder: Path, rival: str, fix: str = "stop it, or choose another --out"
) -> Iterator[None]:
    """The operating system frees the lock when its holder dies, however it dies."""
    make_folder(folder)
    try:
        lock = filelock.FileLock(folder / _LOCK).acquire(_LOCK_PATIENCE)
    except filelock.Timeout:
        raise UserError(f"{rival} is using {folder}: {fix}") from None
    with lock:
        yield


def is_locked(folder: Path) -> bool:
    """Whether a process holds `locked(folder)` now. It writes nothing."""
    try:
        with (folder / _LOCK).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def stamp_of(path: Path) -> tuple[int, int, int] | None:
    """Changes when the file does, and starts with its time. None if it is not there."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ino, status.st_size


def slug(game: str) -> str:
    """A game string as a file name."""
    return re.sub(r"\W+", "-", game).strip("-")


def check_new_folder(path: Path) -> None:
    """Refuses a folder with anything in it but hidden files."""
    if path.is_dir() and any(not entry.name.startswith(".") for entry in path.iterdir()):
        raise UserError(f"{path} is not empty: choose a new --out")


@contextlib.contextmanager
def assembled(path: Path) -> Iterator[Path]:
    """A place to fill, whose contents move to the new folder `path` only if that succeeds."""
    check_new_folder(path)
    make_folder(path)
    staged = path / f".{os.getpid()}{PARTIAL}"
    staged.mkdir()
    try:
        yield staged
        check_new_folder(path)
        for entry in staged.iterdir():
            entry.rename(path / entry.name)
    finally:
        shutil.rmtree(staged)


def read_limited(file: IO[bytes]) -> bytes:
    parts, size = [], 0
    while size <= MAX_TEXT_BYTES and (part := file.read(1 << 16)):
        parts.append(part)
        size += len(part)
    if size > MAX_TEXT_BYTES:
        raise UserError(f"it is over the limit of {MAX_TEXT_BYTES >> 20} MB: split it")
    return b"".join(parts)


def read_bytes(path: Path) -> bytes:
    """A user's file, if it is within the limit."""
    try:
        with path.open("rb") as file:
            return read_limited(file)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except UserError as error:
        raise UserError(f"cannot read {path}: {error}") from None


def read_text(path: Path) -> str:
    """A user's text file, whatever its byte-order mark and line endings."""
    return decode_text(read_bytes(path))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}") from None


def decode_text(data: bytes) -> str:
    text = data.decode(charsets_of(data)[0])
    # Files that were joined together have a byte-order mark at each seam.
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def append_json(path: Path, *rows: Mapping[str, Any]) -> None:
    """Adds rows to a JSON Lines log, first dropping a last line that a crash left unfinished."""
    with path.open("a+b") as file:
        if file.tell():
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                file.seek(0)
                complete, newline, last = file.read().rpartition(b"\n")
                if _is_json(last):
                    file.write(b"\n")
                else:
                    file.truncate(len(complete + newline))
        file.write("".join(json.dumps(row) + "\n" for row in rows).encode())


def read_json_log(path: Path) -> Iterator[tuple[int, Any]]:
    """The line numbers and rows of a log written by `append_json`."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                yield number, json.loads(line)
            except ValueError:
                if line.strip() and line.endswith(b"\n"):
                    raise UserError(f"{path}, line {number} is damaged: delete it") from None


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def check_version(what: object, found: object, supported: int) -> None:
    """Refuses a file in a format that this release does not know."""
    if not isinstance(found, int) or found < 1:
        raise UserError(f"{what} has format version {found!r}: versions are whole numbers from 1")
    if found > supported:
        raise TooNew(
            f"{what} has format version {found!r}, and this azero reads up to {supported}: "
            "upgrade azero"
        )
