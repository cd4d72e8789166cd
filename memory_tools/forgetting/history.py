"""All that a user has stored, as forgetting searches it. Few messages are ever taken apart."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from typing import NamedTuple

from langchain_core.messages import AnyMessage

from memory_tools.chats.messages import calls_of
from memory_tools.chats.record import ThreadRecord
from memory_tools.chats.threads import Said
from memory_tools.forgetting.matcher import Matcher
from memory_tools.forgetting.passages import Passage, own_title, passages_of, sentences_of
from memory_tools.forgetting.sentences import Sentence, terms
from memory_tools.forgetting.sieve import Sieve
from memory_tools.memories.memory import Memory, wordings


class InTurn(NamedTuple):
    said: Said
    asked: str | None
    """The id of the user's message that began its turn."""


class History:
    """It is made once for a plan, however many targets that has."""

    def __init__(
        self, known: Iterable[Memory], chats: Iterable[tuple[ThreadRecord, list[Said]]]
    ) -> None:
        self.sentence, self.terms = cache(Sentence.of), cache(terms)
        self.passages = cache(self._passages)
        self.wordings = [(memory, wording.fact) for memory in known for wording in wordings(memory)]
        self.messages: dict[str, InTurn] = {}
        self.with_calls: dict[str, list[AnyMessage]] = {}
        """Each such message by its id, followed by its tools' results."""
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
                if said.with_calls:
                    self.with_calls[said.id] = said.with_calls
                    for call in calls_of(said.with_calls[0]):
                        self.threads_of[str(call["id"])].append(thread)

    def wordings_touching(self, matcher: Matcher) -> list[tuple[Memory, str]]:
        return [self.wordings[at] for at in self._facts.touching(matcher)]

    def messages_touching(self, matcher: Matcher) -> list[str]:
        ids = list(self.messages)
        return [ids[at] for at in self._texts.touching(matcher)]

    @cached_property
    def _facts(self) -> Sieve:
        return Sieve([fact for _, fact in self.wordings])

    @cached_property
    def _texts(self) -> Sieve:
        return Sieve([said.text for said, _ in self.messages.values()])

    def _passages(self, id: str) -> list[Passage]:
        if id in self.with_calls:
            return [passage for part in self.with_calls[id] for passage in passages_of(part)]
        if id not in self.messages:
            return []
        said = self.messages[id].said
        return [Passage(sentence, said.role, id) for sentence in sentences_of(said.text)]
