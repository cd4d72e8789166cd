"""The last step of deleting: clearing the files. If it cannot be done now, it is owed."""

import logging
import secrets
from collections.abc import Collection

from memory_tools.base.errors import StorageError, UncleanError, log_failure
from memory_tools.storage.checkpoints import Checkpoints
from memory_tools.storage.store import FORMAT, Store

log = logging.getLogger(__name__)

_OWED = ("remembrancer:cleaning",)
_WAIT_FOR_READERS = 3


def clean(store: Store, checkpoints: Checkpoints | None, erased: Collection[str] | None) -> None:
    """`erased` are the deleted texts, or None if they are not known."""
    try:
        _scrub(store, checkpoints, erased, _WAIT_FOR_READERS)
    except StorageError as error:
        store.put(_OWED, secrets.token_hex(8), {"v": FORMAT}, index=False)
        raise UncleanError(
            "It is deleted, but its words may still be in the files. They will be cleared as soon "
            f"as that is possible. {error}"
        ) from error
    catch_up(store, checkpoints)


def catch_up(store: Store, checkpoints: Checkpoints | None) -> None:
    """Try once to do what is owed. Nobody is kept waiting, or troubled by a failure."""
    try:
        if checkpoints and (owed := store.items(_OWED)):
            _scrub(store, checkpoints, None, wait=0)
            for item in owed:
                store.delete(_OWED, item.key)
    except StorageError as error:
        log_failure(log, "Deleted text is still to be cleared from the files", error)


def _scrub(
    store: Store, checkpoints: Checkpoints | None, erased: Collection[str] | None, wait: float
) -> None:
    if checkpoints:
        checkpoints.scrub(erased, wait)
    store.scrub(erased, wait)
