"""What this machine says: where the account's store is, what a file is, and when a snapshot resumes."""

import contextlib
import ctypes
import functools
import getpass
import mmap
import os
import socket
import struct
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from ._error import Error

_AT_FDCWD, _STATX_BTIME = -100, 0x800
_STATX_BYTES, _STATX_BTIME_OFFSET = 256, 80
_statx = getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None

#: From Linux's vmclock-abi.h, in words.
_DISRUPTION_MARKER, _FLAGS, _GENERATION = 4, 6, 26
_HAS_GENERATION = 1 << 8


def default_store() -> Path:
    """The `seqmark` command's."""
    if chosen := os.environ.get("SEQMARK_HOME"):
        folder = Path(chosen)
    elif sys.platform == "win32":
        folder = Path(os.environ.get("LOCALAPPDATA", ""), "seqmark")
    elif sys.platform == "darwin":
        folder = Path.home() / "Library/Application Support/seqmark"
    else:
        data = Path(os.environ.get("XDG_DATA_HOME", ""))
        folder = (data if data.is_absolute() else Path.home() / ".local/share") / "seqmark"
    if not folder.is_absolute():
        raise Error("invalid", "there is no data folder; set SEQMARK_HOME to an absolute path")
    return folder / "seqmark.db"


def witness_folder() -> Path:
    """The `seqmark` command's."""
    if chosen := os.environ.get("SEQMARK_WITNESS"):
        return Path(chosen)
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA", ""), "seqmark-witness")
    home = Path(os.path.expanduser("~"))
    if sys.platform == "darwin":
        return home / "Library/Application Support/seqmark-witness"
    state = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (state if state.is_absolute() else home / ".local/state") / "seqmark"


def _account() -> str:
    with contextlib.suppress(OSError, KeyError):
        return getpass.getuser()
    return ""


def whereabouts(path: Path, witness: Path | None) -> dict[str, object]:
    """For the WIT's action `witness`."""
    return {
        "place": os.fsencode(path).decode(errors="replace"),
        "is_temporary": path.is_relative_to(Path(tempfile.gettempdir()).resolve()),
        "boot": read_or_nothing("/proc/sys/kernel/random/boot_id"),
        "machine": f"{_account()}@{socket.gethostname()}",
        "file": file_facts(witness, witness) if witness else {},
    }


def _born_ns(file: Path, about: os.stat_result) -> int:
    if _statx is None:
        return int(getattr(about, "st_birthtime_ns", 0))
    reply = ctypes.create_string_buffer(_STATX_BYTES)
    failed = _statx(_AT_FDCWD, os.fsencode(file), 0, _STATX_BTIME, reply)
    if failed or not struct.unpack_from("I", reply)[0] & _STATX_BTIME:
        return 0
    seconds, nanoseconds = struct.unpack_from("qI", reply, _STATX_BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds)


def file_facts(file: Path, path: Path) -> dict[str, object]:
    """For the WIT's action `file`, of a file that is at `path` or is a draft that will be."""
    about = file.stat()
    shown = os.fsencode(path).decode(errors="replace")
    facts: dict[str, object] = {"path": shown, "born": str(_born_ns(file, about) or "")}
    if os.name == "posix":
        folder_inode = str(path.parent.stat().st_ino)
        facts.update(inode=str(about.st_ino), folder_inode=folder_inode, links=about.st_nlink)
    return facts


def read_or_nothing(file: str) -> str:
    with contextlib.suppress(OSError):
        return Path(file).read_text("utf-8", "replace")
    return ""


def _words(device: str) -> memoryview | None:
    with contextlib.suppress(OSError, ValueError), open(device, "rb", buffering=0) as file:
        page = mmap.mmap(file.fileno(), 4 * (_GENERATION + 1), access=mmap.ACCESS_READ)
        return memoryview(page).cast("I")
    return None


def watch_life() -> Callable[[], int] | None:
    """Reads a number that changes when this machine is resumed from a snapshot, if there is one."""
    clock = _words("/dev/vmclock0")
    if clock and clock[_FLAGS] & _HAS_GENERATION:
        return functools.partial(clock.__getitem__, _GENERATION)
    if generations := _words("/dev/sysgenid"):
        return functools.partial(generations.__getitem__, 0)
    return functools.partial(clock.__getitem__, _DISRUPTION_MARKER) if clock else None
