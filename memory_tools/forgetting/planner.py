"""Makes the plan: what gives a fact away is ticked, and what is doubtful is offered unticked."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from cachetools import TTLCache

from memory_tools.base.errors import NotFoundError
from memory_tools.chats.message import Message, utterances
from memory_tools.context import Context, within
from memory_tools.forgetting.everywhere import Everywhere, Gates
from memory_tools.forgetting.history import History
from memory_tools.forgetting.matcher import Matcher
from memory_tools.forgetting.meaning import NO_EMBEDDER, Meaning, Reading
from memory_tools.forgetting.mentions import Finding, MentionFinder, repeats_of
from memory_tools.forgetting.passages import INSTRUCTIONS, Passage, passages_of, whole_file
from memory_tools.forgetting.plan import ForgetPlan, Mention, Request, Wordings
from memory_tools.forgetting.targets import Target, described, learned_from, said_in
from memory_tools.memories.memory import Memory
from memory_tools.store.store import Store

_MESSAGES_SEARCHED = 24
_MEMORIES_SEARCHED = 10
_MOST_SEARCHED_BY_MEANING = 10


@dataclass(frozen=True)
class Planned:
    plan: ForgetPlan
    basis: object
    """The state of the memories and chats. While that is the same, so is the plan."""
    sure: list[Finding]
    """What is to be cut. It includes what the plan does not show."""
    threads: dict[str, list[str]]
    """For each passage that was found, the ids of the threads that have it."""
    repeats: dict[str, list[Passage]]
    """For a sentence, by its id, the unseen text that goes if it does."""


# A plan is shown, shown again after each click, and then carried out. It is made only once.
_latest: TTLCache[Context, Planned] = TTLCache(maxsize=64, ttl=3600)
_guard = threading.Lock()


class Planner:
    def __init__(self, store: Store, owner: Context) -> None:
        self._store, self._owner, self._everywhere = store, within(owner), Everywhere(store, owner)

    def planned(self, request: Request) -> Planned:
        everywhere, spaces = self._everywhere, self._everywhere.spaces()
        known = frozenset(
            m for space in spaces for m in space.memories.index.cache.snapshot().entries
        )
        chats = {(r.id, r.title, r.updated_at, r.revision) for r in everywhere.records()}
        basis = hash(known), chats, everywhere.instructions(), id(self._store.embedder)
        with _guard:
            cached = _latest.get(self._owner)
        if cached and (cached.plan.request, cached.basis) == (request, basis):
            return cached
        history, meaning = History(**everywhere.to_search()), Meaning(self._store.embeddings)
        read = partial(_read, meaning, Gates(spaces), history, request.message)
        findings = self._whole(request.message) if request.message else []
        stated = (f.passage for f in findings if f.reason == "source")
        own = [passage.text for passage in stated if passage.role in ("user", "assistant")]
        targets = self._targets(request, history.memories, meaning)
        targets += said_in(request.message.id, own) if request.message else []
        finders = [MentionFinder(target, history, read) for target in targets]
        for number, (target, finder) in enumerate(zip(targets, finders, strict=True)):
            by_meaning = number < _MOST_SEARCHED_BY_MEANING and not (
                target.doubtful or target.message
            )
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
        # What was found by its words has nothing more to repeat than those.
        others = dict.fromkeys(f.passage for f in findings if f.reason != "words")
        repeats = {p.id: _repeats(p, history) for p in others if history.unseen and not p.is_unseen}
        found = [*(f.passage for f in findings), *(p for some in repeats.values() for p in some)]
        threads = {p.id: [t.id for t in history.threads_of[p.place]] or [p.place] for p in found}
        sure = [finding for finding in findings if finding.reason != "near"]
        planned = Planned(plan, basis, sure, threads, repeats)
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
        if going.intersection(memory.id for memory in planned.plan.related):  # it has been ticked
            planned = self.planned(replace(request, memories=plan.memories))
        for found in planned.sure:
            memory = found.target.memory
            if found.passage.id not in seen and (memory is None or memory.id in going):
                for thread in planned.threads[found.passage.id]:
                    cuts[thread][found.passage.id] = found.passage
        for mention in (mention for mention in plan.mentions if mention.ticked):
            for thread in planned.threads.get(mention.id, [mention.thread]):
                cuts[thread][mention.id] = mention
            for passage in planned.repeats.get(mention.id, []):
                for thread in planned.threads[passage.id]:
                    cuts[thread][passage.id] = passage
        return cuts

    def drop_cached(self) -> None:
        with _guard:
            _latest.pop(self._owner, None)

    def _targets(self, request: Request, known: list[Memory], meaning: Meaning) -> list[Target]:
        found = list(map(Target.of, request.memories))
        found += learned_from(request.message.id, known) if request.message else []
        for about in request.descriptions:
            nearest = []
            with suppress(*NO_EMBEDDER):
                for space in self._everywhere.spaces():
                    nearest += space.memories.recall(
                        about, _MEMORIES_SEARCHED, include_expired=True
                    )
            meant = described(about, known, nearest, meaning)
            if request.memories:  # whoever named them has chosen already
                meant = [replace(target, doubtful=target.is_whole) for target in meant]
            found += meant
        by_memory: dict[Memory | None, Target] = {}
        for target in sorted(found, key=lambda target: target.doubtful):
            by_memory.setdefault(target.memory, target)
        return [*(Target((about,)) for about in request.descriptions), *by_memory.values()]

    def _whole(self, message: Message) -> list[Finding]:
        """All of one message; and, in doubt, the reply to it."""
        said = list(utterances(self._everywhere.chat(message.thread).messages()))
        for at, group in enumerate(said):
            if group[0].id == message.id:
                own = [p for m in group if not m.place for p in passages_of(m)]
                own += dict.fromkeys(whole_file(m) for m in group if m.text or m.image if m.place)
                reply = said[at + 1 : at + 2] if message.role == "user" else []
                after = [p for group in reply for m in group for p in passages_of(m)]
                return [
                    Finding(p, Target(()), "source" if p in own or p.role == "tool" else "near", "")
                    for p in own + after
                ]
        raise NotFoundError("That message is no longer in its chat. Open the chat again.")

    def _nearest(self, text: str) -> list[str]:
        """Embedding every sentence would take minutes, so the chat index picks the messages."""
        with suppress(*NO_EMBEDDER):
            if self._store.embedder:
                lists = [
                    s.threads
                    for s in self._everywhere.spaces()
                    if s.threads.index.searchable().rows
                ]
                hits = [hit for threads in lists for hit in threads.nearest(text)]
                hits.sort(key=lambda hit: -(hit.score or 0))
                return [hit.value["id"] for hit in hits[:_MESSAGES_SEARCHED]]
        return []


def _read(
    meaning: Meaning,
    gate: Gates,
    history: History,
    erased: Message | None,
    fact: str,
    passages: Sequence[Passage],
) -> dict[Passage, Reading]:
    """All that the embedder reads leaves by the gate. `fact` may be from the `erased` message."""

    def allowed(passage: Passage) -> str | None:
        if passage.place == INSTRUCTIONS:
            return passage.text
        in_turn = history.messages.get(passage.place)
        thread = history.threads_of[passage.place][0]
        return gate.text(thread.id, in_turn.said.at if in_turn else None, passage.text)

    texts = {passage: text for passage in passages if (text := allowed(passage))}
    ours = gate.text(erased.thread, erased.at, fact) if erased else fact
    readings = meaning.of(ours, list(texts.values())) if ours else {}
    return {passage: readings[text] for passage, text in texts.items() if text in readings}


def _repeats(sentence: Passage, history: History) -> list[Passage]:
    in_turn = history.messages.get(sentence.place)
    matcher = Matcher(sentence.text)
    return repeats_of(matcher, history, [in_turn.asked] if in_turn else []) if matcher.words else []


def _as_mentions(findings: Iterable[Finding], history: History) -> tuple[Mention, ...]:
    by_passage = defaultdict(list)
    for finding in findings:
        by_passage[finding.passage].append(finding)
    mentions = []
    for passage, found in by_passage.items():
        if passage.role == "tool":  # nobody is shown it, so it is never left to a tick
            continue
        found = [finding for finding in found if finding.reason != "near"] or found
        memories = tuple(dict.fromkeys(f.target.memory.id for f in found if f.target.memory))
        thread, first = next(iter(history.threads_of[passage.place]), None), found[0]
        mentions.append(
            Mention(
                passage.id,
                passage.text,
                thread.id if thread else INSTRUCTIONS,
                thread.title if thread else "Your standing instructions",
                passage.role,
                first.reason,
                memories if all(finding.target.memory for finding in found) else (),
                ticked=first.reason != "near",
                fact=first.fact,
            )
        )
    order = {place: number for number, place in enumerate(history.threads_of)}
    return tuple(sorted(mentions, key=lambda mention: order.get(mention.thread, -1)))
