"""Writing files: all or nothing, and never for more readers than their sources have.

Code that reads a user's data and writes something from it does so inside ``derived_from``. Every
file and folder that this module creates in that block is closed to those who cannot read the
sources. A file that is written again keeps its mode, within the same limit. Only POSIX modes and
groups are compared: on Windows, a file gets the permissions of its folder.
"""

import glob
import itertools
import os
import stat
import sys
import traceback
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

#: Of a source that is a folder, such as one of images, this many entries are looked at.
_FOLDER_ENTRIES = 1000
#: Stands for the group of a source that only its owner can read.
_NO_GROUP = -1

_sources: ContextVar[tuple[Path, ...]] = ContextVar("sources", default=())


@contextmanager
def derived_from(*sources: object) -> Iterator[None]:
    """Make what is written in this block no more readable than these files or folders.

    A source that is not a path, such as None or an array, sets no limit. Blocks can be nested.
    """
    paths = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    token = _sources.set((*_sources.get(), *paths))
    try:
        yield
    finally:
        _sources.reset(token)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty temporary file, with the same suffix, that replaces ``path`` on success."""
    target = Path(path)
    if target.exists() and not target.is_file():  # A device or pipe is written to, not replaced.
        yield target
        return
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {target}: the folder {target.parent} does not exist")
    target = target.resolve()
    prefix = f".{target.stem[:40]}."
    temporary = target.with_name(f"{prefix}{uuid.uuid4().hex}.part{target.suffix}")
    _remove_abandoned(target.parent, f"{glob.escape(prefix)}{'[0-9a-f]' * 32}.part*")
    with ExitStack() as stack:
        stack.callback(temporary.unlink, missing_ok=True)
        old = target.stat() if target.exists() else None
        create_file(temporary, like=old)
        _lock(temporary, stack)
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        if old and not old.st_mode & stat.S_IWUSR:
            _set_mode(temporary, temporary.stat().st_mode & ~stat.S_IWUSR)
        temporary.replace(target)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write ``text`` as UTF-8, all or nothing, with its line ends as they are."""
    with replacing(path) as temporary:
        temporary.write_bytes(text.encode())


def create_file(path: Path, like: os.stat_result | None = None) -> None:
    """Create a new, empty file with the usual mode, or with that of the file ``like``."""
    path.touch(exist_ok=False)
    usual = path.stat()
    if like is None and not _groups_of_sources(path):
        return
    # Someone may have opened that file already, and would keep their access after a chmod.
    path.unlink()
    path.touch(0o600, exist_ok=False)
    _set_access(path, like or usual)


def create_folder(path: Path) -> None:
    """Create a folder, and those above it, unless it exists."""
    if not path.is_dir():
        path.mkdir(parents=True, exist_ok=True)
        if _groups_of_sources(path):
            _set_access(path, path.stat())


@contextmanager
def releasing_files_on_error() -> Iterator[None]:
    """If the block fails, drop the variables of the functions that it was in.

    A traceback keeps them alive, and Windows cannot delete a file while an array still maps it.
    """
    try:
        yield
    except BaseException as error:
        cause: BaseException | None = error
        while cause is not None:
            traceback.clear_frames(cause.__traceback__)
            cause = cause.__context__
        raise


def _set_access(path: Path, wanted: os.stat_result) -> None:
    """Give ``path`` the wanted mode and group, as far as the sources allow."""
    if sys.platform == "win32":
        return
    mode, group = wanted.st_mode | stat.S_IWUSR, wanted.st_gid
    if limits := _groups_of_sources(path):
        if mode & stat.S_IROTH:  # It was for everyone, so it may be for the sources' group.
            group = max(limits)
        mode &= ~stat.S_IRWXO
        if limits != {group}:
            group = _NO_GROUP
    with suppress(OSError):  # Users can give a file only to their own groups.
        os.chown(path, -1, group)
    with suppress(OSError):  # Only root can keep another user's file theirs.
        os.chown(path, wanted.st_uid, -1)
    if path.stat().st_gid != group:  # Another group gets no more than everyone does.
        mode = (mode & ~stat.S_IRWXG) | ((mode & stat.S_IRWXO) << 3)
    _set_mode(path, mode)


def _set_mode(path: Path, mode: int) -> None:
    with suppress(OSError):  # Some file systems, such as FAT, have no modes.
        path.chmod(stat.S_IMODE(mode))


def _groups_of_sources(target: Path) -> set[int]:
    """Return the groups that a reader of all sources must be in. None is needed if all may read.

    A folder around a source counts too, unless ``target`` is inside it as well.
    """
    if sys.platform == "win32":
        return set()
    around_target = set(target.resolve().parents)
    needs: list[tuple[Path, int, int]] = []
    for given in _sources.get():
        if not os.path.exists(given) or not (given.is_file() or given.is_dir()):
            continue
        source = given.resolve()
        entries = itertools.islice(source.rglob("[!.]*"), _FOLDER_ENTRIES)
        needs += [(path, stat.S_IROTH, stat.S_IRGRP) for path in (source, *entries)]
        needs += [(path, stat.S_IXOTH, stat.S_IXGRP) for path in {*source.parents} - around_target]
    groups = set()
    for path, for_everyone, for_group in needs:
        with suppress(OSError):  # An entry may be a broken link.
            found = path.stat()
            if not found.st_mode & for_everyone:
                groups.add(found.st_gid if found.st_mode & for_group else _NO_GROUP)
    return groups


def _remove_abandoned(folder: Path, pattern: str) -> None:
    """Remove the temporary files of killed writers. A living writer holds a lock on its file."""
    if sys.platform != "win32":
        import fcntl

        for other in folder.glob(pattern):
            with suppress(OSError), other.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                other.unlink()


def _lock(temporary: Path, stack: ExitStack) -> None:
    """Lock a temporary file until ``stack`` closes. Windows cannot rename a file that is held."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(stack.enter_context(temporary.open("r+b")), fcntl.LOCK_EX)
