"""What each instance of the web app must know of sign-in: that it is used, and who has left."""

import hashlib
from datetime import datetime

from memory_tools.base import clock
from memory_tools.context import encode
from memory_tools.store.store import FORMAT, Store

_GUARDED, _ENDED = ("remembrancer:sign-in",), ("remembrancer:signed-out",)


class Access:
    def __init__(self, store: Store, tenant: str) -> None:
        self._store, self._tenant = store, encode(tenant)

    def is_guarded(self) -> bool:
        """Whether anyone has signed in to this data."""
        return self._store.get(_GUARDED, self._tenant) is not None

    def guard(self) -> None:
        if not self.is_guarded():
            self._store.put(_GUARDED, self._tenant, {"v": FORMAT}, index=False)

    def has_ended(self, session: str) -> bool:
        return self._store.get(_ENDED, _key(session)) is not None

    def end(self, session: str, until: datetime) -> None:
        """It is remembered `until` its cookie is of no use anyway."""
        self._store.put(_ENDED, _key(session), {"v": FORMAT, "until": until.timestamp()}, False)
        for item in self._store.items(_ENDED):
            if item.value["until"] < clock.now().timestamp():
                self._store.delete(_ENDED, item.key)


def _key(session: str) -> str:
    return hashlib.sha256(session.encode()).hexdigest()
