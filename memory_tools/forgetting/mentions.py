"""Finds the mentions of one target in chats: by where it came from, by its words, by meaning."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from langchain_core.messages import ToolCall, ToolMessage

from memory_tools.chats.messages import calls_of, exchanges, outcome_of
from memory_tools.forgetting.history import History
from memory_tools.forgetting.matcher import (
    IN_REPLY,
    UNKNOWN_SIMILARITY,
    Matcher,
    gives_away,
    is_doubtful,
)
from memory_tools.forgetting.passages import Passage
from memory_tools.forgetting.plan import Reason
from memory_tools.forgetting.targets import Similarities, Target
from memory_tools.memories.memory import Memory, fingerprint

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
        for id, parts in self._history.with_calls.items():
            asked, [(message, results)] = self._history.messages[id].asked, exchanges(parts)
            for call in calls_of(message):
                if self._concerns(call, results):
                    places |= {asked, call["id"], *searches[asked]}
                elif call["name"] in ("forget_memory", "recall_memories"):
                    searches[asked].add(call["id"])  # it led to the call that came next
        return places

    def _concerns(self, call: ToolCall, results: list[ToolMessage]) -> bool:
        done = next((outcome_of(r) for r in results if r.tool_call_id == call["id"]), {})
        fact, memory = str(call["args"].get("fact", "")), self._target.memory
        ids = (done.get("saved"), done.get("known"), fact.strip("[] "))
        by_id = memory and self._target.is_whole and memory.id in ids
        return bool(by_id) or fingerprint(fact) in self._fingerprints


def _worth_embedding(evidence: dict[Passage, float]) -> list[str]:
    """It is slow. So only where it can change the answer, and most where a cut depends on it."""
    undecided = {
        passage.text: signs
        for passage, signs in sorted(evidence.items(), key=lambda pair: -pair[1])
        if gives_away(signs, 1) and not gives_away(signs, 0)
    }
    likely = sum(gives_away(signs, UNKNOWN_SIMILARITY) for signs in undecided.values())
    return list(undecided)[: min(likely + _UNLIKELY_COMPARED, _MOST_COMPARED)]
