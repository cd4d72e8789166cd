"""Which memory a new note outdates. A wrong answer overwrites a fact, so doubt means none."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from langchain_core.language_models import BaseChatModel

from memory_tools.base.words import all_words
from memory_tools.memories.memory import Memory
from memory_tools.noticing.notes import roots
from memory_tools.noticing.questions import ask

NEIGHBOURS = 30
_MOST_COMPARED = 3
_ONE_VALUED = {
    "NAME": "identity",
    "AGE": "identity",
    "BIRTHDAY": "identity",
    "HOME": "home",
    "JOB": "work",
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


class Verdict(NamedTuple):
    outdates: Memory | None = None
    pretended: bool = False
    """Beside what we know, the note turns out to be a supposition or somebody else's words."""


class Judge:
    """Judges the notes of one message."""

    def __init__(self, model: BaseChatModel, message: str) -> None:
        self._model = model
        self._message = message
        self._subject = cache(self._ask_subject)

    def verdict(self, note: str, neighbours: Sequence[Memory]) -> Verdict:
        """What the message does to the memory about the same person and thing, if there is one."""
        if not neighbours:
            return Verdict()
        who, what = self._subject(note)
        likely = [old for old in neighbours if not who and old.topic == _ONE_VALUED.get(what)]
        for old in list(dict.fromkeys([*likely[:2], *neighbours[:2]]))[:_MOST_COMPARED]:
            if self._same_subject(note, old.fact):
                answer = ask(self._model, "news", f"{self._message}\nOld note: {old.fact}")
                news = set(all_words(answer.lower()))
                if news & {"changed", "corrected"}:
                    return Verdict(outdates=old)
                if "pretend" in news:
                    return Verdict(pretended=True)
        return Verdict()

    def _same_subject(self, new: str, old: str) -> bool:
        ours = self._subject(new)
        old_value = roots(old) - roots(new)
        names_it = roots(old) & roots(new) and old_value and old_value <= roots(self._message)
        if not (ours.has_one_value or names_it):
            return False
        theirs = self._subject(old)
        if bool(ours.who) != bool(theirs.who) or ours.what != theirs.what:
            return False
        return roots(ours.who) <= roots(old) or roots(theirs.who) <= roots(new)

    def _ask_subject(self, note: str) -> Subject:
        what, _, who = ask(self._model, "subject", note).strip(".").partition(" of ")
        who = "" if who.lower() in ("user", "the user") else who or note
        return Subject(note.rpartition(": ")[0] or who, what.upper())  # the model may translate it
