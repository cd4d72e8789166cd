"""A user's chats as a model may see them from one of those chats, or from outside."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.base.credentials import MASK
from memory_tools.base.errors import NotFoundError
from memory_tools.base.limits import tokens
from memory_tools.base.words import stems, words
from memory_tools.chats.message import Cited, Message, plainly
from memory_tools.chats.record import ThreadRecord
from memory_tools.chats.threads import Threads
from memory_tools.search.dates import Period
from memory_tools.search.index import QUERY_CHARACTERS
from memory_tools.search.passages import from_passage, passages
from memory_tools.search.ranking import Hit

EXCERPT = 1_200
"""A model is shown this many characters of a message at once."""

_MOST_FOUND, _MOST_OWN, _MOST_UNASKED = 5, 2, 4
_LOOKED_AT = 40
_WORTH_BRINGING_UP, _SURELY_ON_IT = 0.35, 0.7
_FEWEST_WORDS = 2
_TOKENS_OF_A_LINE = 15


class ChatLine(NamedTuple):
    id: str
    day: date
    title: str


class View:
    def __init__(
        self, threads: Threads, here: str | None, in_sight: Collection[str | None], *, others: bool
    ) -> None:
        """The view from the chat `here`, of which the model has the messages `in_sight`."""
        self._threads = threads
        self._here = here
        self._in_sight = in_sight
        self._others = others
        self._gate = threads.gate()

    def search(self, query: str, within: Period | None, size: int) -> list[Message]:
        """The best of other chats, and any better ones from the trimmed start of this one.

        One of over `size` characters is given from the passage that matched.
        """

        def keep(message: Message) -> bool:
            is_due = not within or within[0] <= clock.local_day(message.at) <= within[1]
            return is_due and message.id not in self._in_sight and self._shows(message)

        hits = self._best(query, keep)
        elsewhere = [hit for hit in hits if hit.entry.thread != self._here]
        own = [hit for hit in hits[:_MOST_FOUND] if hit.entry.thread == self._here]
        shown = (
            self._shown(hit.entry, hit.passage) for hit in own[:_MOST_OWN] + elsewhere[:_MOST_FOUND]
        )
        return [replace(m, text=from_passage(m.text, number, size, query)) for m, number in shown]

    def worth_bringing_up(self, message: str, budget: int) -> list[Cited]:
        """The best passages of other chats that fit in so many tokens. Often there are none."""
        is_terse = len(words(message)) < _FEWEST_WORDS  # as "Who is my landlord?" is, and "Thanks"
        if not self._others or (is_terse and not set(message) & set("?？")):
            return []
        chosen, said = list[Cited](), stems(message)
        # We do not wait: this very message is not embedded yet, and may be off the record.
        for hit in self._best(message.strip()[:QUERY_CHARACTERS], self._is_elsewhere, wait=False):
            text = _passage(hit.entry.text, hit.passage)
            cost, adds = tokens(text) + _TOKENS_OF_A_LINE, stems(text) - said
            is_near = said & stems(text) if is_terse else hit.likeness >= _WORTH_BRINGING_UP
            if is_near and adds and cost <= budget:
                chosen.append(
                    Cited(hit.entry.thread, hit.entry.id, hit.passage, len(hit.entry.text))
                )
                budget -= cost
        return chosen[:_MOST_UNASKED]

    def cited(self, places: Iterable[Cited]) -> dict[Cited, Message]:
        """Each as the text of its message, unless something has been forgotten from that since."""
        places = list(places)
        found = self._threads.by_id({(place.thread, place.message) for place in places})
        there, cited = {(m.thread, m.id): m for m in found if self._shows(m)}, {}
        for place in places:
            message = there.get((place.thread, place.message))
            if message and len(message.text) == place.length:
                message, number = self._shown(message, place.number)
                cited[place] = replace(message, text=_passage(message.text, number))
        return cited

    def used_in(self, periods: Sequence[Period]) -> list[tuple[ThreadRecord, date]]:
        """The other chats used then, with the day, the latest first. With no period, the last."""
        days: dict[str, date] = {}
        rows = self._threads.index.cache.snapshot().rows.values()
        within = [
            row
            for row in rows
            if not periods or any(first <= row.position.day <= last for first, last in periods)
        ]
        for row in sorted(within, key=lambda row: row.entry.at, reverse=True):
            if row.entry.thread != self._here and self._shows(row.entry):
                days.setdefault(row.entry.thread, row.position.day)
                if not periods:
                    break
        records = filter(None, map(self._gate.record, days))
        return [(record, days[record.id]) for record in records]

    def line(self, record: ThreadRecord, day: date) -> ChatLine:
        return ChatLine(record.id, day, self._gate.title(record))

    def read(self, id: str, message: str | None) -> list[Message]:
        """A chat, or one message of it, in pieces that are short enough to be shown whole."""
        id = self._here if id == prompts.THIS_CHAT and self._here else id
        chat, size = self._threads.chat(id), EXCERPT
        said = (plainly(id, m) for m in chat.messages() if m.text.strip())
        shown = [self._masked(m) for m in said if self._shows(m) and message in (None, "", m.id)]
        if not shown:
            raise NotFoundError("There is no such message that you may read. Search instead.")
        return [
            replace(m, text=m.text[at : at + size])
            for m in shown
            for at in range(0, len(m.text), size)
        ]

    def quote(self, thread: str, text: str) -> str:
        return (self._others and self._gate.text(thread, None, text)) or MASK

    def _best(
        self, query: str, keep: Callable[[Message], bool], wait: bool = True
    ) -> list[Hit[Message]]:
        """Of messages that are word for word the same, the latest takes the place of the best."""
        unique: dict[str, Hit[Message]] = {}
        for hit in self._threads.hits(query, _LOOKED_AT, keep, wait=wait):
            if hit.entry.at > unique.setdefault(hit.entry.text, hit).entry.at:
                unique[hit.entry.text] = hit
        return _with_both_sayings(list(unique.values()))

    def _shown(self, message: Message, number: int) -> tuple[Message, int]:
        """Masked, and the number that its passage then has, since a mask moves what follows."""
        masked = self._masked(message)
        if masked.text == message.text:
            return message, number
        wanted = stems(_passage(message.text, number))
        shared = [len(stems(part) & wanted) for part in passages(masked.text)]
        return masked, shared.index(max(shared))

    def _is_elsewhere(self, message: Message) -> bool:
        is_here = message.thread == self._here or message.id in self._in_sight
        return not is_here and self._shows(message)

    def _masked(self, message: Message) -> Message:
        if message.thread == self._here:
            return message
        masked, place = self._gate.secrets(message.thread).masked, message.place
        place = place and place._replace(name=masked(place.name))
        return replace(message, text=masked(message.text), place=place)

    def _shows(self, message: Message) -> bool:
        if message.thread == self._here:
            return True
        record = self._gate.record(message.thread) if self._others else None
        return record is not None and not record.is_off_record(message.at)


def _with_both_sayings(hits: list[Hit[Message]]) -> list[Hit[Message]]:
    """What the user said may have changed, and copies of one saying would crowd out the other.

    So their best is followed by their latest and their earliest on the same matter.
    """
    theirs = [hit for hit in hits if hit.entry.role == "user"]
    if not theirs:
        return hits
    best = theirs[0]
    least = max(_WORTH_BRINGING_UP, min(0.75 * best.likeness, _SURELY_ON_IT))
    alike = (hit for hit in theirs if hit is best or hit.likeness >= least)
    dated = sorted(alike, key=lambda hit: hit.entry.at)
    first = hits[: hits.index(best) + 1]
    return list(dict.fromkeys([*first, dated[-1], dated[0], *hits]))


def _passage(text: str, number: int) -> str:
    return passages(text)[: number + 1][-1].strip()
