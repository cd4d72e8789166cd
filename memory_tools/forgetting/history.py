"""All that a user has stored, as forgetting searches it. Few messages are ever taken apart."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from langchain_core.messages import AnyMessage
from langgraph.store.base import Item

from memory_tools.chats.record import ThreadRecord, messages_from
from memory_tools.forgetting.matcher import Matcher
from memory_tools.forgetting.passages import Passage, own_title, passages_of
from memory_tools.forgetting.sentences import Sentence, terms
from memory_tools.forgetting.sieve import Sieve
from memory_tools.memories.memory import Memory, wordings


class Said(NamedTuple):
    item: Item
    asked: str | None
    """The id of the user's message that began its turn."""


class History:
    """It is made once for a plan, however many targets that has."""

    def __init__(
        self, known: Iterable[Memory], chats: Iterable[tuple[ThreadRecord, Sequence[Item]]]
    ) -> None:
        self.sentence, self.terms = cache(Sentence.of), cache(terms)
        self.parts, self.passages = cache(self._parts), cache(self._passages)
        self.wordings = [(memory, wording.fact) for memory in known for wording in wordings(memory)]
        self.said: dict[str, Said] = {}
        """By the message's id."""
        self.with_calls: list[str] = []
        self.titles: list[Passage] = []
        self.threads_of: defaultdict[str, list[ThreadRecord]] = defaultdict(list)
        """By the place of a passage. A host that copies a thread keeps its messages' ids."""
        for thread, items in chats:
            first = items[0].value.get("text") if items else None
            self.titles += filter(None, [own_title(thread, first)])
            self.threads_of[thread.id].append(thread)
            asked = None
            for item in items:
                value = _checked(item).value
                asked = value["id"] if value["role"] == "user" else asked
                self.said[value["id"]] = Said(item, asked)
                self.threads_of[value["id"]].append(thread)
                if calls := value.get("tool_calls"):
                    self.with_calls.append(value["id"])
                    for call in calls:
                        self.threads_of[call["id"]].append(thread)

    def wordings_touching(self, matcher: Matcher) -> list[tuple[Memory, str]]:
        return [self.wordings[at] for at in self._facts.touching(matcher)]

    def messages_touching(self, matcher: Matcher) -> list[str]:
        ids = list(self.said)
        return [ids[at] for at in self._messages.touching(matcher)]

    @cached_property
    def _facts(self) -> Sieve:
        return Sieve([fact for _, fact in self.wordings])

    @cached_property
    def _messages(self) -> Sieve:
        return Sieve([said.item.value["text"] for said in self.said.values()])

    def _parts(self, message: str) -> list[AnyMessage]:
        """The message, then the results of its tool calls."""
        return messages_from(self.said[message].item) if message in self.said else []

    def _passages(self, message: str) -> list[Passage]:
        return [passage for part in self.parts(message) for passage in passages_of(part)]


def _checked(item: Item) -> Item:
    """Reading a record in full is slow, so only one that is unusual is. That raises if damaged."""
    value = item.value
    if "tool_calls" in value or not ("id" in value and "role" in value and "text" in value):
        messages_from(item)
    return item
