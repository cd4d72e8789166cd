"""All that a user has stored, as forgetting searches it. Few messages are ever taken apart."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from memory_tools.chats.message import Stored
from memory_tools.chats.record import ThreadRecord
from memory_tools.chats.threads import Whole
from memory_tools.forgetting.language import decoded, terms
from memory_tools.forgetting.matcher import Matcher
from memory_tools.forgetting.passages import Passage, instructions_in, own_title, passages_of
from memory_tools.memories.memory import Memory, wordings
from memory_tools.memories.preferences import Choices


class InTurn(NamedTuple):
    said: Stored
    asked: str | None
    """The id of the user's message that began its turn."""


class History:
    """It is made once for a plan, however many targets that has."""

    def __init__(self, memories: list[Memory], chats: Iterable[Whole], choices: Choices) -> None:
        self.terms, self.passages = cache(terms), cache(self._passages)
        self.memories = memories
        self.wordings = [(memory, old.fact) for memory in memories for old in wordings(memory)]
        self.messages: dict[str, InTurn] = {}
        self.files: dict[str, list[Stored]] = {}
        """By the place of a passage, the first page of each file that its turn has."""
        self.images_before: dict[str, list[Stored]] = {}
        """The same, for the images of the chat's earlier turns."""
        self.outside_messages = instructions_in(choices.instructions)
        """Those sentences, and the titles."""
        self.threads_of: defaultdict[str, list[ThreadRecord]] = defaultdict(list)
        """By the place of a passage. A host that copies a thread keeps its messages' ids."""
        for thread, messages in chats:
            title = own_title(thread, messages[0].text if messages else None)
            self.outside_messages += filter(None, [title])
            self.threads_of[thread.id].append(thread)
            asked, files, images = None, list[Stored](), list[Stored]()
            for said in messages:
                if said.role == "user":
                    asked, files, images = said.id, [], images + [it for it in files if it.image]
                self.messages[said.id] = InTurn(said, asked)
                if said.place and said.place.file == said.id:
                    files.append(said)
                for place in (said.id, *(call.id for call in said.calls)):
                    self.threads_of[place].append(thread)
                    self.files[place], self.images_before[place] = files, images

    @cached_property
    def unseen(self) -> list[tuple[Passage, str | None]]:
        """The tools' arguments and results, which nobody is shown, each with its turn."""
        calling = ((said, asked) for said, asked in self.messages.values() if said.calls)
        return [
            (p, asked) for said, asked in calling for p in self.passages(said.id) if p.is_unseen
        ]

    def wordings_touching(self, matcher: Matcher) -> list[tuple[Memory, str]]:
        return [self.wordings[at] for at in self._facts.touching(matcher)]

    def messages_touching(self, matcher: Matcher) -> list[str]:
        ids = list(self.messages)
        return [ids[at] for at in self._texts.touching(matcher)]

    def unseen_touching(self, matcher: Matcher) -> list[tuple[Passage, str | None]]:
        return [self.unseen[at] for at in self._unseen.touching(matcher)]

    @cached_property
    def _facts(self) -> "Sieve":
        return Sieve([fact for _, fact in self.wordings])

    @cached_property
    def _texts(self) -> "Sieve":
        return Sieve(
            [
                f"{it.text} {it.place.name}" if it.place else it.text
                for it, _ in self.messages.values()
            ]
        )

    @cached_property
    def _unseen(self) -> "Sieve":
        return Sieve([passage.text for passage, _ in self.unseen])

    def _passages(self, id: str) -> list[Passage]:
        return passages_of(self.messages[id].said) if id in self.messages else []


class Sieve:
    """Picks, from years of text, the little that may hold a word of a fact. It never misses one.

    Judging a word's form is slow. So each different word is judged once, and the texts are then
    searched for the few that passed.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = list(map(decoded, texts))
        pieces: set[str] = set()
        for text in texts:
            pieces.update(text.split())
        plain = {piece for piece in pieces if piece.isascii() and piece.isalpha()}
        self._words = plain.union(terms("\n".join(pieces - plain)))

    def touching(self, matcher: Matcher) -> Sequence[int]:
        """The places of those texts, in order."""
        if not matcher.words:
            return range(len(self._texts))
        forms = {word for word in (*self._words, *matcher.words) if matcher.hits([word])}
        found: set[int] = set()
        searched: list[str] = []
        for form in sorted(forms, key=len):
            if any(map(str.isdigit, form)):  # 85000 may be written "85,000" or "85k"
                search = re.compile(r"\D?".join(map(re.escape, form.rstrip("0") or "0"))).search
                found.update(at for at, text in enumerate(self._texts) if search(text))
            elif not any(shorter in form for shorter in searched):
                searched.append(form)
                found.update([at for at, text in enumerate(self._texts) if form in text])
        return sorted(found)
