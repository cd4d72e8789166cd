"""Named locks. Stores have no compare-and-set, so a read followed by a write needs one."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from filelock import FileLock, Timeout

Locks = Callable[[str, float], AbstractContextManager[bool]]
"""Given a name and the seconds to wait, holds that lock and yields whether it got it."""

_in_use: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
_in_use_lock = threading.Lock()


@contextmanager
def process_locks(name: str, wait: float) -> Iterator[bool]:
    """Locks that hold among the threads of this process."""
    with _in_use_lock:
        lock = _in_use.setdefault(name, threading.Semaphore())
    acquired = lock.acquire(timeout=wait)
    try:
        yield acquired
    finally:
        if acquired:
            lock.release()


def file_locks(folder: Path) -> Locks:
    """Locks that hold among the processes of this machine, and end when their process dies."""

    @contextmanager
    def hold(name: str, wait: float) -> Iterator[bool]:
        path = folder / f"{hashlib.sha256(name.encode()).hexdigest()[:32]}.lock"
        lock = FileLock(path, thread_local=False, poll_interval=0.01)
        try:
            lock.acquire(timeout=wait)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()

    return hold
