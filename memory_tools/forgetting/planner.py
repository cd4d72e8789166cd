"""Makes the plan: the sure mentions ticked, and those that are only near in meaning unticked."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
from cachetools import TTLCache
from langchain_core.messages import AnyMessage

from memory_tools.base.errors import ModelError, SettingsError
from memory_tools.chats.messages import spoken
from memory_tools.chats.record import ThreadRecord
from memory_tools.chats.threads import Threads
from memory_tools.context import Context
from memory_tools.forgetting.mentions import Finding, MentionFinder
from memory_tools.forgetting.passages import Passage, passages_of
from memory_tools.forgetting.plan import ForgetPlan, Mention
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import Memory
from memory_tools.storage.store import Store

_MESSAGES_SEARCHED = 12
_SENTENCES_COMPARED = 48
_MOST_OFFERED = 8
_NEAR = 0.3
"""Below this similarity a sentence is not even offered. Nothing is cut by similarity alone."""
_MOST_SEARCHED_BY_MEANING = 10


# Forgetting must not depend on an embedder being up, or on its being the right one.
_NO_EMBEDDER = (ModelError, SettingsError)


@dataclass(frozen=True)
class _Planned:
    basis: object
    """All that the plan was made from. While that is the same, so is the plan."""
    plan: ForgetPlan
    sure: list[tuple[str, Passage]]


# A plan is shown, shown again after each click, and then carried out. It is made only once.
_latest: TTLCache[Context, _Planned] = TTLCache(maxsize=64, ttl=3600)
_guard = threading.Lock()


class Planner:
    def __init__(self, store: Store, owner: Context, memories: Memories, threads: Threads) -> None:
        self._embeddings = store.embedder
        self._owner = owner
        self._memories = memories
        self._threads = threads

    def plan(self, going: Sequence[Memory]) -> ForgetPlan:
        basis = self._basis(going)
        if cached := self._cached(basis):
            return cached.plan
        finder, chats = self._finder(going), list(self._threads.each())
        found = [
            (thread.id, f) for thread, messages in chats for f in finder.findings(thread, messages)
        ]
        findings = [finding for _, finding in found if finding.passage.role != "tool"]
        plan = ForgetPlan(
            tuple(going), self._mentions(going, findings, chats), tuple(finder.related())
        )
        with _guard:
            _latest[self._owner] = _Planned(basis, plan, _sure(found))
        return plan

    def sure_passages(self, going: Sequence[Memory]) -> list[tuple[str, Passage]]:
        """What mentions these memories as the chats stand now, each with its thread's id."""
        if cached := self._cached(self._basis(going)):
            return cached.sure
        finder, chats = self._finder(going), self._threads.each()
        return _sure((t.id, f) for t, messages in chats for f in finder.findings(t, messages))

    def drop_cached(self) -> None:
        with _guard:
            _latest.pop(self._owner, None)

    def _cached(self, basis: object) -> _Planned | None:
        with _guard:
            planned = _latest.get(self._owner)
        return planned if planned and planned.basis == basis else None

    def _basis(self, going: Sequence[Memory]) -> object:
        chats = {(r.id, r.title, r.updated_at, r.revision) for r in self._threads.records()}
        known = frozenset(self._memories.index.cache.snapshot().entries)
        return list(going), hash(known), chats, id(self._embeddings)

    def _finder(self, going: Sequence[Memory]) -> MentionFinder:
        ids, known = {memory.id for memory in going}, self._memories.index.cache.snapshot().entries
        return MentionFinder(going, [memory for memory in known if memory.id not in ids])

    def _mentions(
        self,
        going: Sequence[Memory],
        findings: list[Finding],
        chats: list[tuple[ThreadRecord, list[AnyMessage]]],
    ) -> tuple[Mention, ...]:
        thread_of = {str(m.id): thread for thread, messages in chats for m in messages}
        thread_of |= {thread.id: thread for thread, _ in chats}
        said = {str(m.id): m for _, messages in chats for m in spoken(messages)}
        sure = [finding for finding in findings if finding.reason != "near"]
        with suppress(*_NO_EMBEDDER):
            sure = self._narrowed(sure)
        near: list[Finding] = []
        for memory in going[:_MOST_SEARCHED_BY_MEANING]:
            sharing = [f.passage for f in findings if f.memory is memory and f.reason == "near"]
            near += self._near(memory, sharing, said, taken={f.passage for f in sure})
        return _as_mentions(sure + near, thread_of)

    def _narrowed(self, sure: list[Finding]) -> list[Finding]:
        """Where a fact was saved in other words than the user's, meaning picks the sentence."""
        unsure = defaultdict(list)
        for finding in sure:
            if finding.among > 1:
                unsure[finding.passage.place, finding.memory].append(finding.passage)
        spared = set()
        for (_, memory), candidates in unsure.items():
            others = self._by_similarity(memory, candidates)[1:]
            spared |= {(passage, memory.id) for passage, _ in others}
        return [
            replace(f, reason="near") if (f.passage, f.memory.id) in spared else f for f in sure
        ]

    def _near(
        self,
        memory: Memory,
        sharing: list[Passage],
        said: dict[str, AnyMessage],
        taken: set[Passage],
    ) -> list[Finding]:
        """Embedding every sentence would take minutes, so the chat index picks the messages."""
        offered = sharing
        with suppress(*_NO_EMBEDDER):
            if self._embeddings:
                self._threads.index.searchable()
                hits = (hit.value.get("id") for hit in self._threads.nearest(memory.fact))
                unticked = (
                    [p for p in passages_of(said[hit]) if p.role != "tool" and p not in taken]
                    for hit in hits
                    if hit in said
                )
                found = list(chain(*islice(filter(None, unticked), _MESSAGES_SEARCHED)))
                candidates = [p for p in dict.fromkeys(found + sharing) if p not in taken]
                scored = self._by_similarity(memory, candidates[:_SENTENCES_COMPARED])
                offered = [passage for passage, similarity in scored if similarity >= _NEAR]
        return [Finding(passage, memory, "near") for passage in offered[:_MOST_OFFERED]]

    def _by_similarity(
        self, memory: Memory, candidates: list[Passage]
    ) -> list[tuple[Passage, float]]:
        if not (self._embeddings and candidates):
            return []
        texts = [memory.fact, *(passage.text for passage in candidates)]
        vectors = np.array(self._embeddings.embed_documents(texts))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12
        return sorted(zip(candidates, vectors[1:] @ vectors[0], strict=True), key=lambda p: -p[1])


def _sure(found: Iterable[tuple[str, Finding]]) -> list[tuple[str, Passage]]:
    return [(thread, finding.passage) for thread, finding in found if finding.reason != "near"]


def _as_mentions(
    findings: Iterable[Finding], thread_of: dict[str, ThreadRecord]
) -> tuple[Mention, ...]:
    by_passage = defaultdict(list)
    for finding in findings:
        by_passage[finding.passage].append(finding)
    mentions = []
    for passage, found in by_passage.items():
        assert passage.role != "tool"
        found = [finding for finding in found if finding.reason != "near"] or found
        thread, reason = thread_of[passage.place], found[0].reason
        memories = tuple(dict.fromkeys(finding.memory.id for finding in found))
        ticked = reason != "near"
        mentions.append(
            Mention(
                passage.id,
                passage.text,
                thread.id,
                thread.title,
                passage.role,
                reason,
                memories,
                ticked,
            )
        )
    return tuple(mentions)
