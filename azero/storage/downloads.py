"""Models that are named by a URL, and the cache that keeps them."""

import hashlib
import logging
import re
import tempfile
from pathlib import Path
from typing import Any

import platformdirs

from azero.base.errors import Unreachable, UserError
from azero.base.files import PARTIAL, make_folder, write_atomically
from azero.base.passwords import censored, without_password
from azero.networks.model import Model
from azero.storage.folder import RunFolder
from azero.storage.shards import checksum

log = logging.getLogger(__name__)

_URL = re.compile(r"([a-z][\w+-]*::)*[a-z][\w+-]+://", re.IGNORECASE)
_PIN = "#sha256="
# Of all that stores say about a file, what changes when it is replaced by one of the same size.
_VERSIONS = {"etag", "last-modified", "lastmodified", "mtime", "created", "generation", "blob_id"}


def is_url(name: str) -> bool:
    return bool(_URL.match(name))


def downloaded(name: str) -> Path:
    """The checked copy of `URL` or `URL#sha256=DIGEST`. A URL may also be a run's folder.

    With a digest, a copy that has it is used without asking the store. Without one, the store is
    asked whether its file has changed, and the copy serves if it cannot say.
    """
    url, pinned, digest = name.partition(_PIN)
    if pinned and not re.fullmatch("[0-9a-f]{16,64}", digest := digest.lower()):
        raise UserError(f"after {_PIN}, give from 16 to 64 hexadecimal digits of the digest")
    folder = platformdirs.user_cache_path("azero") / "models"
    copy = folder / f"{hashlib.sha256(name.encode()).hexdigest()[:32]}.safetensors"
    intact, shown = not _fault_of(copy, digest), without_password(url)
    if intact and pinned:
        return copy
    make_folder(folder)
    try:
        _refresh(url, digest, copy, intact)
    except UserError:
        raise
    except Exception as error:  # each store has errors of its own
        reason = "it was not found" if isinstance(error, FileNotFoundError) else str(error)
        reason = censored(" ".join(reason.split()) or type(error).__name__, url)
        if not intact:
            raise Unreachable(f"cannot download {shown}: {reason}") from None
        log.warning("cannot reach %s, so the copy in the cache is used: %s", shown, reason)
    return copy


def _refresh(url: str, digest: str, copy: Path, intact: bool) -> None:
    import fsspec  # it would slow the start of every engine

    store, path = fsspec.core.url_to_fs(url, skip_instance_cache=True)
    if (facts := store.info(path))["type"] == "directory":
        facts = store.info(path := f"{path.rstrip('/')}/{RunFolder(Path()).model.name}")
    version, noted = _version_of(facts), copy.with_suffix(".version")
    if intact and version and noted.exists() and noted.read_bytes() == version:
        return
    with tempfile.TemporaryDirectory(PARTIAL, dir=copy.parent) as scratch:
        store.get_file(path, str(new := Path(scratch) / copy.name))
        if fault := _fault_of(new, digest):
            raise UserError(fault.replace(str(new), without_password(url)))
        new.replace(copy)
    write_atomically(noted, version)


def _version_of(facts: dict[str, Any]) -> bytes:
    marks = sorted((key, str(fact)) for key, fact in facts.items() if key.lower() in _VERSIONS)
    return repr((facts.get("size"), marks)).encode() if marks else b""


def _fault_of(file: Path, digest: str) -> str:
    """Empty if it is a whole model, and the digest is that of its weights or of the file."""
    try:
        own = Model.load(file).digest
    except UserError as error:
        return str(error)
    if own.startswith(digest) or checksum(file).startswith(digest):
        return ""
    return f"{file} has the digest {own}, not {digest}: it is another model"
