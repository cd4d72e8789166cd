"""What a message changes in the memory.

A small model often misreads, so it reads twice: once for notes in the user's language, and once to
say in English what the news is. What both readings bear out is done, and the rest is offered.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from langchain_core.language_models import BaseChatModel

from memory_tools.base.words import all_words, roots, words
from memory_tools.forgetting.language import terms
from memory_tools.forgetting.matcher import Matcher
from memory_tools.forgetting.meaning import Meaning
from memory_tools.forgetting.passages import sentences_of
from memory_tools.memories.memory import Memory
from memory_tools.noticing.notes import notes_in, own_words, with_earlier
from memory_tools.noticing.questions import ask, compared, has_examples_for, is_embedded
from memory_tools.user_memory import UserMemory

_MOST_CLAUSES, _MOST_JUDGED, _CANDIDATES = 8, 3, 3
_UNRELATED, _NEAR, _NAMES_IT, _TELLING = 0.2, 0.33, 0.4, 0.75
_RESTATES, _SAME_WORD = 0.5, 0.65

# The news is in English whatever the message is in.
_WRITER = ("The writer ", "The writer's name ", "They ")
_BETWEEN_CLAUSES = re.compile(r",? (?:and|but) |, ")
_DENIES = re.compile(r"\b(?:no|not|never|off|stopped|quit|used to|g[ai]ven? up)\b|n't")
_SUPPOSES = re.compile(r"\b(?:if|would|might|considering|thinking|dream|imagin|wish|jok|hop)")
_ASKS = re.compile(r"\b(?:wants?|needs?|asking|looking|trying|struggling)\b")
_IS_NEW = re.compile(r"\b(?:now|new|moved|started|left|quit|changed|turned|no|not|instead)\b")
_REPLACES = re.compile(r"\b(?:moved|changed|instead|not|no longer)\b")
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
        self._meaning = Meaning(memory.store.embeddings)

    def changes(self, message: str, earlier: str) -> Iterator[Change]:
        news, understood = self._news(message, earlier), has_examples_for(message)
        found = notes_in(self._model, message, earlier)
        if found and not news and is_embedded(self._model):  # it says "Nothing" too readily
            news = self._news(message, earlier, insist=True)
        read = (self._checked(note, news, message) for note in found)
        notes = {note: is_sure and understood for note, is_sure in filter(None, read)}
        sure = [note for note in notes if notes[note]]
        outdated = self._outdated(news, sure, own_words(message))
        for note, is_sure in notes.items():
            old = self._replaced_by(note, [m for m in outdated if outdated[m]]) if is_sure else None
            if old:
                del outdated[old]
            yield Change(note, old, is_sure)
        for old, is_sure in outdated.items():  # what has merely stopped leaves no note
            yield Change(None, old, is_sure and understood)

    def _news(self, message: str, earlier: str, insist: bool = False) -> list[str]:
        answer = ask(self._model, "news", with_earlier(own_words(message), earlier), insist=insist)
        return _clauses(answer.rpartition("Tells:")[2])

    def _checked(self, note: str, news: list[str], message: str) -> tuple[str, bool] | None:
        """The note, and whether the news bears it out. None if the news denies it."""
        if not news:
            return note, False
        near = self._nearness(note, news)
        clause = max(news, key=lambda clause: near[clause] + Matcher(note).share(terms(clause)))
        if _DENIES.search(clause) and compared(self._model, note, clause) == "CHANGED":
            return None  # such as "Takes statins", of a message that says they have stopped
        is_quoted = len(roots(note) - roots(message)) <= 1
        needed = _UNRELATED if is_quoted else _NEAR
        if len(all_words(note)) < 2:  # one word is often a scrap of the message
            needed = _RESTATES
        if not (clause.startswith(_WRITER) or ": " in note):  # one with a colon starts with who
            needed = _RESTATES if self._says_who(note, clause) else math.inf
        return note, near[clause] >= needed and not _SUPPOSES.search(clause)

    def _says_who(self, note: str, clause: str) -> bool:
        """Of "The writer's aunt is a vet", the note must have a word for the aunt."""
        who = all_words(clause.removeprefix("The writer's ").removeprefix("The "))[:1]
        return any(
            max(self._nearness(one, words(note)).values(), default=0) >= _SAME_WORD for one in who
        )

    def _outdated(self, news: list[str], notes: list[str], message: str) -> dict[Memory, bool]:
        """The memories that the news or a note makes untrue, each with whether that is sure."""
        said, outdated = terms(" ".join([message, *news])), dict[Memory, bool]()
        verdicts = defaultdict[Memory, dict[bool, str]](dict)  # by whether a note gave it
        for _, nearness, old, text in self._pairs(news, notes, said):
            verdict = "BOTH" if outdated.get(old) else compared(self._model, old.fact, text)
            is_alike = text in notes and roots(text) & roots(old.fact)
            if verdict == "BOTH?" and is_alike and any(map(_REPLACES.search, news)):
                verdict = "CHANGED"  # "Lives in Porto", of "has moved", settles the doubt
            if not verdict.startswith("CHANGED"):
                continue
            verdicts[old][text in notes] = verdict
            matcher, is_near = Matcher(old.fact), nearness >= _NEAR
            if text in notes:  # a job that is merely mentioned may be a second one
                is_near &= any(map(_IS_NEW.search, news))
            else:  # to stop one medicine is near in meaning to taking any other
                is_near &= matcher.rarest < _TELLING
            is_borne_out = len(verdicts[old]) == 2 or is_near or matcher.share(said) >= _NAMES_IT
            is_sure = is_borne_out and "CHANGED" in verdicts[old].values()  # with no doubt
            outdated[old] = is_sure and not any(map(_ADDS.search, news))
        return outdated

    def _pairs(self, news: list[str], notes: list[str], said: list[str]) -> list[_Pair]:
        """Each note or clause with its nearest memory only: a model says CHANGED too often."""
        stated = {memory.id for memory in map(self._memories.find, notes) if memory}
        pairs = []
        for text in [*notes, *filter(_is_told, news)]:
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


def _is_told(clause: str) -> bool:
    return not (_SUPPOSES.search(clause) or _ASKS.search(clause))


def _clauses(told: str) -> list[str]:
    """A small model compares short statements far better. Those on others keep their subject."""
    found = []
    for sentence in (s for s in sentences_of(told.strip()) if not s.startswith("Nothing")):
        is_own = sentence.startswith(_WRITER) and not sentence.startswith("The writer and")
        first, *rest = _BETWEEN_CLAUSES.split(sentence) if is_own else [sentence]
        found += [first, *(f"The writer {clause}" for clause in rest)]
    return found[:_MOST_CLAUSES]
