"""Finds the mentions of some memories in a chat: by where they came from, and by their words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from langchain_core.messages import AnyMessage, HumanMessage, ToolCall, ToolMessage

from memory_tools.base.words import all_words
from memory_tools.chats.messages import calls_of, exchanges
from memory_tools.chats.record import ThreadRecord
from memory_tools.forgetting.matcher import Matcher
from memory_tools.forgetting.passages import Passage, own_title, passages_of
from memory_tools.forgetting.plan import Reason
from memory_tools.memories.memory import Memory, fingerprint, wordings


@dataclass(frozen=True)
class Finding:
    passage: Passage
    memory: Memory
    reason: Reason
    among: int = 1
    """Above 1, it is one of that many sentences of a source, and no word tells which stated it."""


class MentionFinder:
    def __init__(self, going: Sequence[Memory], staying: Sequence[Memory]) -> None:
        self.going = going
        self._staying = [(m, all_words(" ".join(w.fact for w in wordings(m)))) for m in staying]
        others = [words for _, words in self._staying]
        self._matchers = {
            memory.id: [Matcher(wording.fact, others) for wording in wordings(memory)]
            for memory in going
        }
        self._every = [matcher for matchers in self._matchers.values() for matcher in matchers]
        self._touching: dict[str, bool] = {}

    def related(self) -> list[Memory]:
        return [
            m for m, words in self._staying if any(x.shares_distinctive(words) for x in self._every)
        ]

    def findings(self, thread: ThreadRecord, messages: Sequence[AnyMessage]) -> Iterator[Finding]:
        sources = {memory.id: _sources(memory, messages) for memory in self.going}
        known = set().union(*sources.values())
        title = own_title(thread, messages)
        found = [title] if title else []
        for message in messages:
            if message.id in known or calls_of(message) or self._touches(message.text):
                found += passages_of(message)
        by_place = defaultdict(list)
        for passage in found:
            by_place[passage.place].append((passage, all_words(passage.text)))
        for memory in self.going:
            for place, group in by_place.items():
                yield from self._in_place(memory, group, is_source=place in sources[memory.id])

    def _touches(self, text: str) -> bool:
        """A quick look that lets us pass over most messages without taking them apart."""
        if text not in self._touching:
            words = all_words(text)
            self._touching[text] = any(
                m.overlap(words) or m.mentions(text, words) for m in self._every
            )
        return self._touching[text]

    def _in_place(
        self, memory: Memory, group: list[tuple[Passage, list[str]]], is_source: bool
    ) -> Iterator[Finding]:
        matchers = self._matchers[memory.id]
        overlaps = [max(matcher.overlap(words) for matcher in matchers) for _, words in group]
        named = [any(m.mentions(passage.text, words) for m in matchers) for passage, words in group]
        most = max(overlaps)
        for (passage, _), overlap, mentions in zip(group, overlaps, named, strict=True):
            if mentions:
                yield Finding(passage, memory, "source" if is_source else "words")
            elif is_source and passage.role == "tool":
                yield Finding(passage, memory, "source")
            elif is_source and not any(named) and overlap == most:
                yield Finding(passage, memory, "source", among=1 if most else len(group))
            elif overlap and passage.role != "tool":
                yield Finding(passage, memory, "near")


def _sources(memory: Memory, messages: Sequence[AnyMessage]) -> set[str | None]:
    """The tool calls that saved this memory or tried to forget it, and the messages behind them."""
    places = {wording.source.message for wording in wordings(memory)}
    asked: str | None = None
    searches: set[str | None] = set()
    for message, results in exchanges(messages):
        if isinstance(message, HumanMessage):
            asked, searches = message.id, set()
        for call in calls_of(message):
            if _concerns(call, results, memory):
                places |= {asked, call["id"], *searches}
            elif call["name"] == "forget_memory":
                searches.add(call["id"])  # a description, which led to the id that came next
    return places


def _concerns(call: ToolCall, results: list[ToolMessage], memory: Memory) -> bool:
    done = next((r.artifact or {} for r in results if r.tool_call_id == call["id"]), {})
    fact = str(call["args"].get("fact", ""))
    return memory.id in (done.get("saved"), done.get("known"), fact.strip("[] ")) or any(
        fingerprint(fact) == fingerprint(wording.fact) for wording in wordings(memory)
    )
