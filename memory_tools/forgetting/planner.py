"""Makes the plan: what gives a fact away is ticked, and what is doubtful is offered unticked."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from cachetools import TTLCache

from memory_tools.base.errors import ModelError, NotFoundError, SettingsError
from memory_tools.chats.message import Message, utterances
from memory_tools.chats.threads import Threads
from memory_tools.context import Context
from memory_tools.forgetting.matcher import UNKNOWN_SIMILARITY
from memory_tools.forgetting.mentions import Finding, History, MentionFinder
from memory_tools.forgetting.passages import Passage, passages_of
from memory_tools.forgetting.plan import ForgetPlan, Mention, Request, Wordings
from memory_tools.forgetting.targets import Target, described, learned_from
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import Memory
from memory_tools.store.store import Store

_MESSAGES_SEARCHED = 24
_MEMORIES_SEARCHED = 10
_MOST_SEARCHED_BY_MEANING = 10

# Forgetting must not depend on an embedder being up, or on its being the right one.
_NO_EMBEDDER = (ModelError, SettingsError)


@dataclass(frozen=True)
class Planned:
    plan: ForgetPlan
    basis: object
    """The state of the memories and chats. While that is the same, so is the plan."""
    sure: list[Finding]
    """What is to be cut. It includes what the plan does not show."""
    threads: dict[str, list[str]]
    """For each passage that was found, the ids of the threads that have it."""


# A plan is shown, shown again after each click, and then carried out. It is made only once.
_latest: TTLCache[Context, Planned] = TTLCache(maxsize=64, ttl=3600)
_guard = threading.Lock()


class Planner:
    def __init__(self, store: Store, owner: Context, memories: Memories, threads: Threads) -> None:
        self._store = store
        self._owner = owner
        self._memories = memories
        self._threads = threads

    def planned(self, request: Request) -> Planned:
        known = self._memories.index.cache.snapshot().entries
        chats = {(r.id, r.title, r.updated_at, r.revision) for r in self._threads.records()}
        basis = hash(frozenset(known)), chats, id(self._store.embedder)
        with _guard:
            cached = _latest.get(self._owner)
        if cached and (cached.plan.request, cached.basis) == (request, basis):
            return cached
        history, targets = (
            History(known, self._threads.each_cached()),
            self._targets(request, known),
        )
        finders = [MentionFinder(target, history, self._similarities) for target in targets]
        findings = self._whole(request.message) if request.message else []
        for number, (target, finder) in enumerate(zip(targets, finders, strict=True)):
            by_meaning = number < _MOST_SEARCHED_BY_MEANING and not target.doubtful
            findings += finder.findings(self._nearest(target.facts[-1]) if by_meaning else [])
        going = {target.memory for target in targets}
        related = (f.related() for t, f in zip(targets, finders, strict=True) if not t.doubtful)
        mentions = _as_mentions((f for f in findings if not f.target.doubtful), history)
        plan = ForgetPlan(
            memories=tuple(t.memory for t in targets if t.memory and t.is_whole and not t.doubtful),
            related=tuple(dict.fromkeys(m for some in related for m in some if m not in going)),
            wordings=tuple(
                Wordings(t.memory.id, t.facts) for t in targets if t.memory and not t.is_whole
            ),
            doubtful=tuple(t.memory for t in targets if t.memory and t.doubtful),
            mentions=mentions,
            found=mentions + _as_mentions((f for f in findings if f.target.doubtful), history),
            request=request,
        )
        threads = {
            f.passage.id: [thread.id for thread in history.threads_of[f.passage.place]]
            for f in findings
        }
        planned = Planned(plan, basis, [f for f in findings if f.reason != "near"], threads)
        with _guard:
            _latest[self._owner] = planned
        return planned

    def cuts(self, plan: ForgetPlan) -> dict[str, dict[str, Passage | Mention]]:
        """By thread and id: what is ticked, tools' copies, and what was said since the plan."""
        asked = plan.request
        request = asked if asked.descriptions or asked.message else Request(plan.memories)
        going, seen = plan.ids, {mention.id for mention in (*plan.found, *plan.mentions)}
        cuts: defaultdict[str, dict[str, Passage | Mention]] = defaultdict(dict)
        planned = self.planned(request)
        for found in planned.sure:
            memory = found.target.memory
            if found.passage.id not in seen and (memory is None or memory.id in going):
                for thread in planned.threads[found.passage.id]:
                    cuts[thread][found.passage.id] = found.passage
        for mention in (mention for mention in plan.mentions if mention.ticked):
            for thread in planned.threads.get(mention.id, [mention.thread]):
                cuts[thread][mention.id] = mention
        return cuts

    def drop_cached(self) -> None:
        with _guard:
            _latest.pop(self._owner, None)

    def _targets(self, request: Request, known: list[Memory]) -> list[Target]:
        found = list(map(Target.of, request.memories))
        found += learned_from(request.message.id, known) if request.message else []
        for about in request.descriptions:
            nearest = []
            with suppress(*_NO_EMBEDDER):
                nearest = self._memories.recall(about, _MEMORIES_SEARCHED, include_expired=True)
            meant = described(about, known, nearest, self._similarities)
            if request.memories:  # whoever named them has chosen already
                meant = [replace(target, doubtful=target.is_whole) for target in meant]
            found += meant
        by_memory: dict[Memory | None, Target] = {}
        for target in sorted(found, key=lambda target: target.doubtful):
            by_memory.setdefault(target.memory, target)
        return [*(Target((about,)) for about in request.descriptions), *by_memory.values()]

    def _whole(self, message: Message) -> list[Finding]:
        """All of one message; and, in doubt, the reply to it."""
        said = list(utterances(self._threads.chat(message.thread).messages()))
        for at, group in enumerate(said):
            if group[0].id == message.id:
                own = [p for m in group for p in passages_of(m)]
                reply = said[at + 1 : at + 2] if message.role == "user" else []
                after = [p for group in reply for m in group for p in passages_of(m)]
                return [
                    Finding(p, Target(()), "source" if p in own or p.role == "tool" else "near", "")
                    for p in own + after
                ]
        raise NotFoundError("That message is no longer in its chat. Open the chat again.")

    def _nearest(self, text: str) -> list[str]:
        """Embedding every sentence would take minutes, so the chat index picks the messages."""
        with suppress(*_NO_EMBEDDER):
            if self._store.embedder:
                self._threads.index.searchable()
                return [hit.value["id"] for hit in self._threads.nearest(text)[:_MESSAGES_SEARCHED]]
        return []

    def _similarities(self, fact: str, texts: Sequence[str]) -> list[float]:
        with suppress(*_NO_EMBEDDER):
            if texts and (embedder := self._store.embeddings):
                vectors = np.array(embedder.embed_documents([fact, *texts]))
                vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12
                return list(map(float, vectors[1:] @ vectors[0]))
        return [UNKNOWN_SIMILARITY] * len(texts)


def _as_mentions(findings: Iterable[Finding], history: History) -> tuple[Mention, ...]:
    by_passage = defaultdict(list)
    for finding in findings:
        by_passage[finding.passage].append(finding)
    mentions = []
    for passage, found in by_passage.items():
        if passage.role == "tool":
            continue
        found = [finding for finding in found if finding.reason != "near"] or found
        memories = tuple(dict.fromkeys(f.target.memory.id for f in found if f.target.memory))
        thread, first = history.threads_of[passage.place][0], found[0]
        mentions.append(
            Mention(
                passage.id,
                passage.text,
                thread.id,
                thread.title,
                passage.role,
                first.reason,
                memories if all(finding.target.memory for finding in found) else (),
                ticked=first.reason != "near",
                fact=first.fact,
            )
        )
    order = {place: number for number, place in enumerate(history.threads_of)}
    return tuple(sorted(mentions, key=lambda mention: order[mention.thread]))
