"""Finds the mentions of one target in chats: by where it came from, by its words, by meaning."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from memory_tools.chats.message import Call, Stored
from memory_tools.chats.record import ThreadRecord
from memory_tools.chats.threads import Whole
from memory_tools.forgetting.language import Sentence, initial, terms
from memory_tools.forgetting.matcher import (
    IN_REPLY,
    UNKNOWN_SIMILARITY,
    Matcher,
    gives_away,
    is_doubtful,
)
from memory_tools.forgetting.passages import Passage, own_title, passages_of
from memory_tools.forgetting.plan import Reason
from memory_tools.forgetting.targets import Similarities, Target
from memory_tools.memories.memory import Memory, fingerprint, wordings

_MOST_COMPARED, _UNLIKELY_COMPARED = 300, 60
_MOST_DOUBTFUL = 40
_MOST_NEAR = 8
_NEAR = 0.2
"""A sentence with none of the words is offered from this similarity up, and is never ticked."""


@dataclass(frozen=True)
class Finding:
    passage: Passage
    target: Target
    reason: Reason
    fact: str


class InTurn(NamedTuple):
    said: Stored
    asked: str | None
    """The id of the user's message that began its turn."""


class History:
    """All that a user has stored. It is made once for a plan, however many targets that has."""

    def __init__(self, known: Iterable[Memory], chats: Iterable[Whole]) -> None:
        self.sentence, self.terms = cache(Sentence.of), cache(terms)
        self.passages = cache(self._passages)
        self.wordings = [(memory, wording.fact) for memory in known for wording in wordings(memory)]
        self.messages: dict[str, InTurn] = {}
        self.with_calls: list[str] = []
        self.titles: list[Passage] = []
        self.threads_of: defaultdict[str, list[ThreadRecord]] = defaultdict(list)
        """By the place of a passage. A host that copies a thread keeps its messages' ids."""
        for thread, messages in chats:
            self.titles += filter(None, [own_title(thread, messages[0].text if messages else None)])
            self.threads_of[thread.id].append(thread)
            asked = None
            for said in messages:
                asked = said.id if said.role == "user" else asked
                self.messages[said.id] = InTurn(said, asked)
                self.threads_of[said.id].append(thread)
                if said.calls:
                    self.with_calls.append(said.id)
                    for call in said.calls:
                        self.threads_of[call.id].append(thread)

    def wordings_touching(self, matcher: Matcher) -> list[tuple[Memory, str]]:
        return [self.wordings[at] for at in self._facts.touching(matcher)]

    def messages_touching(self, matcher: Matcher) -> list[str]:
        ids = list(self.messages)
        return [ids[at] for at in self._texts.touching(matcher)]

    @cached_property
    def _facts(self) -> "Sieve":
        return Sieve([fact for _, fact in self.wordings])

    @cached_property
    def _texts(self) -> "Sieve":
        return Sieve([said.text for said, _ in self.messages.values()])

    def _passages(self, id: str) -> list[Passage]:
        return passages_of(self.messages[id].said) if id in self.messages else []


class MentionFinder:
    def __init__(self, target: Target, history: History, similarities: Similarities) -> None:
        self._target, self._history, self._similarities = target, history, similarities
        self._matchers = list(map(Matcher, target.facts))
        self._fingerprints = set(map(fingerprint, target.facts))
        self._sharing = {m: history.wordings_touching(m) for m in self._matchers}
        for matcher, sharing in self._sharing.items() if target.memory else ():
            matcher.tell_from(history.terms(f) for _, f in sharing if f not in target.facts)

    def related(self) -> list[Memory]:
        return [
            memory
            for matcher, sharing in self._sharing.items()
            if (rare := matcher.rare_words)
            for memory, fact in sharing
            if matcher.hits(self._history.terms(fact)) & rare
        ]

    def findings(self, nearest: Iterable[str]) -> list[Finding]:
        """`nearest` are the ids of the messages that are closest in meaning."""
        sources = (self._target.sources | self._sources()) - {None}
        by_place = defaultdict(list)
        for passage in self._passages(sources):
            by_place[passage.place].append(passage)
        judged = self._judged([p for group in by_place.values() for p in group], sources)
        for place in sources & by_place.keys():
            for passage in self._stating(by_place[str(place)], judged):
                fact = judged[passage].fact if passage in judged else self._target.facts[-1]
                judged[passage] = Finding(passage, self._target, "source", fact)
        return [*judged.values(), *self._near(nearest, judged)]

    def _passages(self, sources: set[str | None]) -> Iterable[Passage]:
        """A quick look lets us pass over most messages without taking them apart."""
        yield from self._history.titles
        wanted = sources.union(
            self._history.with_calls, *map(self._history.messages_touching, self._matchers)
        )
        for id in self._history.messages:
            if id in wanted:
                yield from self._history.passages(id)

    def _judged(self, passages: list[Passage], sources: set[str | None]) -> dict[Passage, Finding]:
        sure, doubtful = {}, {}
        replies = {
            p
            for p in passages
            if p.role == "assistant" and self._history.messages[p.place].asked in sources
        }
        for matcher in self._matchers:
            touching = (p for p in passages if matcher.touches(self._history.terms(p.text)))
            signs = {p: matcher.evidence(self._history.sentence(p.text, p.role)) for p in touching}
            sharing = {p: e + IN_REPLY * (p in replies) for p, e in signs.items() if e is not None}
            texts = _worth_embedding(sharing)
            near = dict(zip(texts, self._similarities(matcher.fact, texts), strict=True))
            vague = not (self._target.memory or matcher.rare_words)  # such as "where I live"
            for passage in sorted(sharing, key=lambda passage: -sharing[passage]):
                similarity = near.get(passage.text, UNKNOWN_SIMILARITY)
                if gives_away(sharing[passage], similarity) and not vague:
                    sure[passage] = Finding(passage, self._target, "words", matcher.fact)
                elif passage.role != "tool" and is_doubtful(sharing[passage], similarity):
                    doubtful[passage] = Finding(passage, self._target, "near", matcher.fact)
        found = dict(list(doubtful.items())[:_MOST_DOUBTFUL]) | sure
        return {passage: found[passage] for passage in passages if passage in found}

    def _stating(self, group: list[Passage], judged: dict[Passage, Finding]) -> list[Passage]:
        """Which passages of a source stated the fact. It may have been saved in other words."""
        if group[0].role == "tool":
            return group
        if sure := [p for p in group if p in judged and judged[p].reason == "words"]:
            return sure
        shares = [max(m.share(self._history.terms(p.text)) for m in self._matchers) for p in group]
        best = [p for p, share in zip(group, shares, strict=True) if share == max(shares)]
        texts = [passage.text for passage in best] if len(best) > 1 else []
        near = self._similarities(self._target.facts[-1], texts)
        return [p for p, s in zip(best, near, strict=False) if s == max(near)] or best

    def _near(self, nearest: Iterable[str], taken: dict[Passage, Finding]) -> list[Finding]:
        fact = self._target.facts[-1]
        passages = (passage for id in nearest for passage in self._history.passages(id))
        others = [p for p in passages if p.role != "tool" and p not in taken][: 6 * _MOST_NEAR]
        near = dict(zip(others, self._similarities(fact, [p.text for p in others]), strict=True))
        best = sorted(others, key=lambda passage: -near[passage])[:_MOST_NEAR]
        return [
            Finding(passage, self._target, "near", fact)
            for passage in best
            if near[passage] >= _NEAR and near[passage] != UNKNOWN_SIMILARITY
        ]

    def _sources(self) -> set[str | None]:
        """The tool calls that saved it or asked to forget it, and the messages behind them."""
        places: set[str | None] = set()
        searches = defaultdict[str | None, set[str | None]](set)
        for id in self._history.with_calls:
            said, asked = self._history.messages[id]
            for call in said.calls:
                if self._concerns(call):
                    places |= {asked, call.id, *searches[asked]}
                elif call.name in ("forget_memory", "recall_memories") and not call.is_waiting:
                    searches[asked].add(call.id)  # it led to the call that came next
        return places

    def _concerns(self, call: Call) -> bool:
        ids = (call.outcome.get("saved"), call.outcome.get("known"), call.fact.strip("[] "))
        by_id = self._target.memory and self._target.is_whole and self._target.memory.id in ids
        return bool(by_id) or fingerprint(call.fact) in self._fingerprints


def _worth_embedding(evidence: dict[Passage, float]) -> list[str]:
    """It is slow. So only where it can change the answer, and most where a cut depends on it."""
    undecided = {
        passage.text: signs
        for passage, signs in sorted(evidence.items(), key=lambda pair: -pair[1])
        if gives_away(signs, 1) and not gives_away(signs, 0)
    }
    likely = sum(gives_away(signs, UNKNOWN_SIMILARITY) for signs in undecided.values())
    return list(undecided)[: min(likely + _UNLIKELY_COMPARED, _MOST_COMPARED)]


class Sieve:
    """Picks, from years of text, the little that may hold a word of a fact. It never misses one.

    Judging a word's form is slow. So each different word is judged once, and the texts are then
    searched for the few that passed.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = [unicodedata.normalize("NFKC", text) for text in texts]
        pieces: set[str] = set()
        for text in texts:
            pieces.update(text.split())
        plain = {piece for piece in pieces if piece.isascii() and piece.isalpha()}
        simple = {piece for piece in plain if piece[0] != "j"}  # "jhabite" is two words
        self._words = defaultdict(list)
        for word in simple.union(terms("\n".join(pieces - simple))):
            self._words[initial(word)].append(word)

    def touching(self, matcher: Matcher) -> Sequence[int]:
        """The places of those texts, in order."""
        if not matcher.words:
            return range(len(self._texts))
        alike = (word for start in matcher.initials for word in self._words[start])
        forms = {word for word in (*alike, *matcher.words) if matcher.hits([word])}
        found: set[int] = set()
        for form in forms:
            if any(map(str.isdigit, form)):  # 85000 may be written "85,000" or "85k"
                search = re.compile(r"\D?".join(map(re.escape, form.rstrip("0") or "0"))).search
                found.update(at for at, text in enumerate(self._texts) if search(text))
            elif not any(other in form and other != form for other in forms):
                found.update([at for at, text in enumerate(self._texts) if form in text])
        return sorted(found)
