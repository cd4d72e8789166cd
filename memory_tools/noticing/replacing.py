"""Which memory a new note outdates. A wrong answer overwrites a fact, so doubt means none."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from langchain_core.language_models import BaseChatModel

from memory_tools.memories.memory import Memory
from memory_tools.models.questions import ask
from memory_tools.noticing.notes import roots

NEIGHBOURS = 30
_MOST_COMPARED = 3
_ONE_VALUED = {
    "NAME": "identity",
    "AGE": "identity",
    "BIRTHDAY": "identity",
    "HOME": "home",
    "JOB": "work",
    "EMPLOYER": "work",
    "CAR": "other",
}
"""What a person has one of, and the topic under which the user's is likely to be filed."""


class Subject(NamedTuple):
    who: str
    """Empty for the user."""
    what: str

    @property
    def has_one_value(self) -> bool:
        """The name of "my sister" or "my cat" does not, since there may be several of them."""
        return self.what in _ONE_VALUED and not (self.who and self.what == "NAME")


class Judge:
    """Judges the notes of one message."""

    def __init__(self, model: BaseChatModel, message: str, chat: str | None = None) -> None:
        self._model = model
        self._chat = chat
        self._message = message
        self._subject = cache(self._ask_subject)

    def outdated_by(self, note: str, neighbours: Sequence[Memory]) -> Memory | None:
        """It must be about the same person and thing, and the news must be of a lasting change."""
        if not neighbours:
            return None
        who, what = self._subject(note)
        likely = [old for old in neighbours if not who and old.topic == _ONE_VALUED.get(what)]
        for old in list(dict.fromkeys([*likely[:2], *neighbours[:2]]))[:_MOST_COMPARED]:
            if self._same_subject(note, old.fact):
                return old if self._tells_of_a_change(note, old) else None
        return None

    def _tells_of_a_change(self, note: str, old: Memory) -> bool:
        """The model calls much a correction. A real one names the mistake, or follows it."""
        news = ask(self._model, "news", self._message).strip(".").upper()
        named = (roots(old.fact) - roots(note)) & roots(self._message)
        follows = self._chat is not None and old.source.thread == self._chat
        return news == "CHANGE" or (news == "CORRECTION" and bool(named or follows))

    def _same_subject(self, new: str, old: str) -> bool:
        ours = self._subject(new)
        old_value = roots(old) - roots(new)
        names_it = roots(old) & roots(new) and old_value and old_value <= roots(self._message)
        if not (ours.has_one_value or names_it):
            return False
        theirs = self._subject(old)
        if bool(ours.who) != bool(theirs.who) or ours.what != theirs.what:
            return False
        named = roots(ours.who) <= roots(old), roots(theirs.who) <= roots(new)
        return any(named) if names_it else all(named)

    def _ask_subject(self, note: str) -> Subject:
        what, _, who = ask(self._model, "subject", note).strip(".").partition(" of ")
        return Subject("" if who.lower() in ("user", "the user") else who or note, what.upper())
