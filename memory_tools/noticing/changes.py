"""What a message changes in the memory.

A small model often misreads, so it reads twice: once for notes in the user's language, and once to
say in English what the news is. What both readings bear out is done, and the rest is offered.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from langchain_core.language_models import BaseChatModel

from memory_tools.base.words import all_words
from memory_tools.forgetting.language import terms
from memory_tools.forgetting.matcher import Matcher
from memory_tools.forgetting.meaning import Meaning
from memory_tools.forgetting.passages import sentences_of
from memory_tools.memories.memory import Memory
from memory_tools.memories.topics import by_meaning, by_words, unit_vectors
from memory_tools.noticing.notes import notes_in, own_words, roots, with_earlier
from memory_tools.noticing.questions import ask, compared, has_examples_for
from memory_tools.user_memory import UserMemory

_MOST_CLAUSES, _MOST_JUDGED, _CANDIDATES = 8, 3, 3
_UNRELATED, _NEAR, _NAMES_IT, _TELLING = 0.2, 0.33, 0.4, 0.75

# The news is in English whatever the message is in.
_WRITER = ("The writer ", "They ")
_BETWEEN_CLAUSES = re.compile(r",? (?:and|but) |, ")
_DENIES = re.compile(r"\b(?:no|not|never|off|stopped|quit|used to|g[ai]ven? up)\b|n't")
_SUPPOSES = re.compile(r"\b(?:if|would|might|considering|thinking|dream|imagin|wish|jok|hop)")
_ASKS = re.compile(r"\b(?:wants?|needs?|asking|looking|trying|struggling)\b")
_IS_NEW = re.compile(r"\b(?:now|new|moved|started|left|quit|changed|turned|no|not|instead)\b")
_ADDS = re.compile(r"\b(?:also|another|as well|too|second)\b")


class Change(NamedTuple):
    note: str | None
    """A fact to save."""
    outdates: Memory | None
    is_sure: bool


class _Pair(NamedTuple):
    score: float
    nearness: float
    old: Memory
    text: str


class Reader:
    """It reads one message."""

    def __init__(
        self, model: BaseChatModel, memory: UserMemory, outgoing: Callable[[str], str | None]
    ) -> None:
        """`outgoing` gives a text from this chat as an embedder may read it, if at all."""
        self._model, self._memories, self._outgoing = model, memory.memories, outgoing
        self._embedder = memory.store.embeddings
        self._meaning = Meaning(self._embedder)

    def changes(self, message: str, earlier: str) -> Iterator[Change]:
        answer = ask(self._model, "news", with_earlier(own_words(message), earlier))
        news, understood = _clauses(answer.rpartition("Tells:")[2]), has_examples_for(message)
        read = (
            self._checked(note, news, message) for note in notes_in(self._model, message, earlier)
        )
        notes = {note: is_sure and understood for note, is_sure in filter(None, read)}
        sure = [note for note in notes if notes[note]]
        outdated = self._outdated(news, sure, message)
        for note, is_sure in notes.items():
            old = self._replaced_by(note, [m for m in outdated if outdated[m]]) if is_sure else None
            if old:
                del outdated[old]
            yield Change(note, old, is_sure)
        for old, is_sure in outdated.items():  # what has merely stopped leaves no note
            yield Change(None, old, is_sure and understood)

    def _checked(self, note: str, news: list[str], message: str) -> tuple[str, bool] | None:
        """The note, and whether the news bears it out. None if the news denies it."""
        if not news or len(all_words(note)) < 2:  # one word is mostly a scrap of the message
            return note, False
        near = self._nearness(note, news)
        clause = max(news, key=lambda clause: near[clause] + Matcher(note).share(terms(clause)))
        if _DENIES.search(clause) and compared(self._model, note, clause) == "CHANGED":
            return None  # such as "Takes statins", of a message that says they have stopped
        is_quoted = len(roots(note) - roots(message)) <= 1
        is_stated = near[clause] >= (_UNRELATED if is_quoted else _NEAR)
        is_real = is_stated and not _SUPPOSES.search(clause)
        # Of somebody else, a note must say so too. One with a colon starts by naming them.
        return note, is_real and (
            ": " in note or self._is_the_writers(clause) or self._names_somebody(note)
        )

    def _outdated(self, news: list[str], notes: list[str], message: str) -> dict[Memory, bool]:
        """The memories that the news or a note makes untrue, each with whether that is sure."""
        said, outdated = terms(" ".join([message, *news])), dict[Memory, bool]()
        for _, nearness, old, text in self._pairs(news, notes, said):
            verdict = "BOTH" if outdated.get(old) else compared(self._model, old.fact, text)
            if not verdict.startswith("CHANGED"):
                continue
            matcher, is_near = Matcher(old.fact), verdict == "CHANGED" and nearness >= _NEAR
            if text in notes:  # a job that is merely mentioned may be a second one
                is_near &= any(map(_IS_NEW.search, news))
            else:  # to stop one medicine is near in meaning to taking any other
                is_near &= matcher.rarest < _TELLING
            is_named = matcher.share(said) >= _NAMES_IT
            outdated[old] = (is_near or is_named) and not any(map(_ADDS.search, news))
        return outdated

    def _pairs(self, news: list[str], notes: list[str], said: list[str]) -> list[_Pair]:
        """Each note or clause with its nearest memory only: a model says CHANGED too often."""
        stated = {memory.id for memory in map(self._memories.find, notes) if memory}
        told = [clause for clause in news if not (_SUPPOSES.search(clause) or _ASKS.search(clause))]
        pairs = []
        for text in [*notes, *told]:
            known = [m for m in self._memories.recall(text, _CANDIDATES) if m.id not in stated]
            near = self._nearness(text, [memory.fact for memory in known])
            scores = {m: near[m.fact] + Matcher(m.fact).share(said) / 2 for m in known}
            old = max(known, key=scores.__getitem__, default=None)
            if old and scores[old] >= _UNRELATED:
                pairs.append(_Pair(scores[old], near[old.fact], old, text))
        return sorted(pairs, key=lambda pair: -pair.score)[:_MOST_JUDGED]

    def _replaced_by(self, note: str, outdated: Sequence[Memory]) -> Memory | None:
        near = self._nearness(note, [memory.fact for memory in outdated])
        return next((memory for memory in outdated if near[memory.fact] >= _NEAR), None)

    def _is_the_writers(self, clause: str) -> bool:
        """ "The writer's name is…" is, and "The writer's aunt is…" is not."""
        is_their_own = clause.startswith("The writer's ") and not self._names_somebody(clause)
        return is_their_own or clause.startswith(_WRITER)

    def _names_somebody(self, text: str) -> bool:
        filing = by_words(text)
        if self._embedder and (sent := self._outgoing(text)):
            filing = by_meaning(sent, unit_vectors(self._embedder, [sent])[0], self._embedder)
        return filing.topic in ("family", "people")

    def _nearness(self, text: str, others: Iterable[str]) -> dict[str, float]:
        """By meaning or, with no embedder that may read them, by words."""
        allowed, ours = {other: self._outgoing(other) for other in others}, self._outgoing(text)
        read = self._meaning.of(ours, list(filter(None, allowed.values()))) if ours else {}
        return {
            other: read[sent].similar
            if sent and sent in read
            else Matcher(other).share(terms(text))
            for other, sent in allowed.items()
        }


def _clauses(told: str) -> list[str]:
    """A small model compares short statements far better. Those on others keep their subject."""
    found = []
    for sentence in (s for s in sentences_of(told.strip()) if not s.startswith("Nothing")):
        is_own = sentence.startswith(_WRITER) and not sentence.startswith("The writer and")
        first, *rest = _BETWEEN_CLAUSES.split(sentence) if is_own else [sentence]
        found += [first, *(f"The writer {clause}" for clause in rest)]
    return found[:_MOST_CLAUSES]
