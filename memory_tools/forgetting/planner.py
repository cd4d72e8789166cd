"""Makes the plan: the sure mentions ticked, and those that are only near in meaning unticked."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import numpy as np
from langchain_core.embeddings import Embeddings
from langchain_core.messages import AnyMessage

from memory_tools.base.errors import ModelError
from memory_tools.chats import messages as transcript
from memory_tools.chats.records import ThreadRecord, ThreadRecords
from memory_tools.forgetting.mentions import Finding, MentionFinder
from memory_tools.forgetting.passages import Passage, passages_of
from memory_tools.forgetting.plan import ForgetPlan, Mention
from memory_tools.memories.memory import Memory
from memory_tools.memories.records import MemoryRecords

_MESSAGES_SEARCHED = 12
_SENTENCES_COMPARED = 48
_MOST_OFFERED = 8
_NEAR = 0.3
"""Below this similarity a sentence is not even offered. Nothing is cut by similarity alone."""
_MOST_SEARCHED_BY_MEANING = 10


class Planner:
    def __init__(
        self, memories: MemoryRecords, threads: ThreadRecords, embeddings: Embeddings | None
    ) -> None:
        self._memories = memories
        self._threads = threads
        self._embeddings = embeddings

    def finder(self, going: Sequence[Memory]) -> MentionFinder:
        ids = {memory.id for memory in going}
        return MentionFinder(going, [m for m in self._memories.all() if m.id not in ids])

    def plan(self, going: Sequence[Memory]) -> ForgetPlan:
        finder = self.finder(going)
        thread_of: dict[str, ThreadRecord] = {}
        spoken: dict[str, AnyMessage] = {}
        findings: list[Finding] = []
        for thread, messages in self._threads.each():
            findings += [f for f in finder.findings(thread, messages) if f.passage.role != "tool"]
            spoken |= {str(message.id): message for message in transcript.spoken(messages)}
            thread_of |= dict.fromkeys([thread.id, *(str(m.id) for m in messages)], thread)

        sure = [finding for finding in findings if finding.reason != "near"]
        with suppress(ModelError):  # forgetting must not depend on an embedder being up
            sure = self._narrowed(sure)
        near: list[Finding] = []
        for memory in going[:_MOST_SEARCHED_BY_MEANING]:
            sharing = [f.passage for f in findings if f.memory is memory and f.reason == "near"]
            near += self._near(memory, sharing, spoken, taken={f.passage for f in sure})
        return ForgetPlan(tuple(going), _mentions(sure + near, thread_of), tuple(finder.related()))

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
        spoken: dict[str, AnyMessage],
        taken: set[Passage],
    ) -> list[Finding]:
        """Embedding every sentence would take minutes, so the chat index picks the messages."""
        offered = sharing
        with suppress(ModelError):
            if self._embeddings:
                hits = self._threads.index.closest(memory.fact)
                unticked = (
                    [p for p in passages_of(spoken[hit.id]) if p.role != "tool" and p not in taken]
                    for hit in hits
                    if hit.id in spoken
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


def _mentions(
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
