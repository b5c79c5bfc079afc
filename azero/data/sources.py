"""The record files in what a user names: files, folders and archives, read as streams."""

import bz2
import gzip
import io
import lzma
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self

from azero.base.errors import UserError
from azero.base.files import MAX_TEXT_BYTES, read_limited
from azero.rules.formats import LeftOut
from azero.rules.records import Imported

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_EXPANSION = 100  # times a file's size, over all that is unpacked from it; and at least 64 MB
MAX_LAYERS = 4  # of archives and compression: a .tar.gz is two

Reader = Callable[[IO[bytes]], Iterator[Imported | LeftOut | str]]

_COMPRESSIONS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zstd": zstd.open,
}
_ALIASES = {".tgz": ".tar.gz", ".tbz2": ".tar.bz2", ".txz": ".tar.xz"}
ARCHIVES = (".zip", ".tar", *_COMPRESSIONS, *_ALIASES)
_DAMAGE = OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, zstd.ZstdError
_BAD_FILE = UserError, tarfile.TarError, zipfile.BadZipFile, *_DAMAGE


@dataclass(frozen=True)
class Skipped:
    file: str
    game: int | None  # its number in the file, from 1; None for the whole file, or its rest
    reason: str

    def __str__(self) -> str:
        return f"{self.file}{f', game {self.game}' if self.game else ''}: {self.reason}"


@dataclass(frozen=True)
class Ignored:
    """A file that is of no known kind."""

    file: str


Finding = Imported | LeftOut | Skipped | Ignored


class _Exhausted(Exception):
    """Ends a whole file, with all the archives in it."""


def read_source(path: Path, readers: Mapping[str, Reader]) -> Iterator[Finding]:
    """Everything in a file or below a folder, in order. No fault in one file stops the others."""
    waiting, seen = [path], set()
    while waiting:
        try:
            if (path := waiting.pop()).is_dir():
                if path.resolve() not in seen:  # links may lead in a circle
                    seen.add(path.resolve())
                    waiting += sorted(path.iterdir(), reverse=True)
            elif path.is_file():
                allowed = max(MAX_TEXT_BYTES, MAX_EXPANSION * path.stat().st_size)
                with path.open("rb") as stream:
                    yield from _Walk(readers, allowed).file(str(path), path.name, stream, 0)
            else:
                yield Skipped(str(path), None, "it is not a plain file")
        except _Exhausted:
            reason = f"it unpacks to over {MAX_EXPANSION} times its size: unpack it yourself"
            yield Skipped(str(path), None, reason)
        except OSError as error:
            yield Skipped(str(path), None, error.strerror or str(error))


class _Walk:
    """Through one file on disk."""

    def __init__(self, readers: Mapping[str, Reader], allowed: int) -> None:
        self._readers, self.allowed = readers, allowed

    def file(self, label: str, name: str, stream: IO[bytes], layers: int) -> Iterator[Finding]:
        path = PurePosixPath(name.lower())
        try:
            if path.name.startswith("._") or path.suffix not in (*self._readers, *ARCHIVES):
                yield Ignored(label)  # the first kind is macOS's note on another file
            elif path.suffix in self._readers:
                yield from _games(label, self._readers[path.suffix](stream))
            elif layers == MAX_LAYERS:
                raise UserError(f"it is inside over {MAX_LAYERS} layers of archives")
            else:
                path = PurePosixPath(path.stem + _ALIASES.get(path.suffix, path.suffix))
                for inner, member in self._members(path, stream):
                    shown = label if path.suffix in _COMPRESSIONS else f"{label}/{inner}"
                    counted = io.BufferedReader(_Counted(member, self))
                    yield from self.file(shown, inner, counted, layers + 1)
        except _BAD_FILE as error:
            reason = error if isinstance(error, UserError) else f"it is damaged: {error}"
            yield Skipped(label, None, str(reason))

    def _members(self, path: PurePosixPath, stream: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
        if path.suffix in _COMPRESSIONS:
            yield path.stem, _COMPRESSIONS[path.suffix](stream)
        elif path.suffix == ".zip":
            whole = stream if stream.seekable() else io.BytesIO(read_limited(stream))
            with zipfile.ZipFile(whole) as archive:
                for info in archive.infolist():
                    self.expect(info.file_size)
                    if not info.is_dir():
                        yield info.filename, _Lazy(archive, info)  # type: ignore[misc]
        else:
            with tarfile.open(fileobj=stream, mode="r|", tarinfo=_Header) as tar:
                for entry in tar:
                    self.expect(entry.size)
                    if entry.isfile() and (member := tar.extractfile(entry)):
                        yield entry.name, member
                    elif not entry.isdir():
                        yield f"{entry.name} (a link)", io.BytesIO()

    def expect(self, size: int) -> None:
        if size > self.allowed:
            raise _Exhausted


class _Header(tarfile.TarInfo):
    """tarfile takes a damaged or missing header for the end of the archive."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":  # the true end
                raise
            raise tarfile.ReadError(f"{error} at byte {tar.offset:,}; the rest is lost") from None


class _Lazy:
    """A zip file's member, opened at the first read: so that its faults are its own."""

    def __init__(self, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> None:
        self._archive, self._info = archive, info
        self._stream: IO[bytes] | None = None

    def read(self, size: int) -> bytes:
        self._stream = self._stream or self._archive.open(self._info)
        return self._stream.read(size)


class _Counted(io.RawIOBase):
    def __init__(self, stream: IO[bytes], walk: _Walk) -> None:
        self._stream, self._walk = stream, walk

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(min(len(buffer), 1 << 20))
        self._walk.expect(len(data))
        self._walk.allowed -= len(data)
        buffer[: len(data)] = data
        return len(data)


def _games(label: str, games: Iterator[Imported | LeftOut | str]) -> Iterator[Finding]:
    number = 0
    for number, game in enumerate(games, 1):
        yield Skipped(label, number, game) if isinstance(game, str) else game
    if not number:
        yield Skipped(label, None, "it holds no game")
