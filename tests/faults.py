"""Models that fail, and storage that dies in the middle of a job."""

import copy
import hashlib
import itertools
import threading

from langchain.agents.middleware import ModelRetryMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore

from memory_tools import Assistant, RemembrancerError


class HTTPError(Exception):
    """As a step of a script: what a provider's client raises."""

    def __init__(self, status_code):
        super().__init__(f"Error code: {status_code}")
        self.status_code = status_code


def open_assistant(model, **options):
    """One that loads no embedder, and gives up on a failing model without waiting."""
    no_retries = ModelRetryMiddleware(max_retries=0, on_failure="error")
    return Assistant.open(model=model, embeddings="none", middleware=[no_retries], **options)


def unsalted_hash(fact):
    """Whoever finds this in a file can check a guess at the fact."""
    return hashlib.sha256(fact.casefold().encode()).hexdigest()[:32]


class KilledError(Exception):
    pass


class Storage:
    """A store and a checkpointer, in memory, that can die at a write and refuse all after it."""

    def __init__(self):
        self.store, self.saver = _Store(self._use), _Saver(self._use)
        self._writes_left, self._dead = None, False

    def open(self, model):
        return open_assistant(model, store=self.store, checkpointer=self.saver)

    def run(self, model, job, *, killed_at):
        """Do `job(anna)` in a process that dies in place of that write. Says whether it did."""
        with self.open(model) as assistant:
            anna = assistant.user("anna")
            self._writes_left = killed_at
            try:
                job(anna)
            except (KilledError, RemembrancerError):
                if not self._dead:
                    raise
        died = self._dead
        self._writes_left, self._dead = None, False
        return died

    def after_each_kill(self, model, job):
        """Copies of this, in which `job` died at its first write, at its second, and so on."""
        for write in itertools.count(1):
            storage = self.copy()
            died = storage.run(model, job, killed_at=write)
            yield storage
            if not died:
                return

    def copy(self):
        other = Storage()
        for item in self._items():
            other.store.put(item.namespace, item.key, copy.deepcopy(item.value))
        for saved in self.saver.list(None):
            versions = saved.checkpoint["channel_versions"]
            other.saver.put(saved.config, saved.checkpoint, saved.metadata, versions)
        return other

    def holds(self, *words):
        """Those of these words that are stored anywhere, in any letter case."""
        records = [(item.key, item.value) for item in self._items()]
        text = str([records, list(self.saver.list(None))]).lower()
        return [word for word in words if word.lower() in text]

    def _items(self):
        return self.store.search((), limit=100_000)

    def _use(self, writing):
        if writing and self._writes_left is not None:
            self._writes_left -= 1
            self._dead = self._writes_left <= 0
        if self._dead:
            raise KilledError


class _Store(InMemoryStore):
    def __init__(self, use):
        super().__init__()
        self.use, self.lock = use, threading.Lock()

    def batch(self, ops):
        ops = list(ops)
        with self.lock:
            self.use(writing=any(isinstance(op, PutOp) for op in ops))
            return super().batch(ops)


class _Saver(InMemorySaver):
    def __init__(self, use):
        super().__init__()
        self.use = use

    def get_tuple(self, *arguments):
        self.use(writing=False)
        return super().get_tuple(*arguments)

    def put(self, *arguments):
        self.use(writing=True)
        return super().put(*arguments)

    def put_writes(self, *arguments, **options):
        self.use(writing=True)
        return super().put_writes(*arguments, **options)

    def delete_thread(self, *arguments):
        self.use(writing=True)
        return super().delete_thread(*arguments)
