"""Finds the mentions of one target: by where it came from, by its words, and by its meaning."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from memory_tools.chats.message import Call
from memory_tools.forgetting.history import History
from memory_tools.forgetting.matcher import CUT, OFFERED, Matcher, Signs, score, signs_of
from memory_tools.forgetting.meaning import Reading
from memory_tools.forgetting.passages import Passage, whole_file
from memory_tools.forgetting.plan import Reason
from memory_tools.forgetting.targets import Target
from memory_tools.memories.memory import Memory, fingerprint

Read = Callable[[str, Sequence[Passage]], dict[Passage, Reading]]
"""Given a fact, has the embedder read those of some passages that it may."""

_MOST_READ, _UNLIKELY_READ = 300, 60
_LIKELY, _CERTAIN = -1.5, 4.5
"""Scores by words alone. Embedding is slow, so it goes to where it can change the answer."""
_IN_REPLY_TO_SOURCE, _IN_REPLY_TO_MENTION = 4.0, 1.0
_MOST_OFFERED, _MOST_NEAR = 12, 5
_NEAR, _VERY_NEAR = 0.25, 0.30
"""A sentence with none of the words is offered if it is near and personal, or very near."""
_MOST_OF_IT = 0.6
_NEVER_ENOUGH = ("only a year", "only common words", "about another memory")


@dataclass(frozen=True)
class Finding:
    passage: Passage
    target: Target
    reason: Reason
    fact: str


class MentionFinder:
    def __init__(self, target: Target, history: History, read: Read) -> None:
        self._target, self._history, self._read = target, history, read
        self._matchers = list(map(Matcher, target.facts))
        self._fingerprints = set(map(fingerprint, target.facts))
        self._sharing = {m: history.wordings_touching(m) for m in self._matchers}
        for matcher, sharing in self._sharing.items() if target.memory else ():
            matcher.tell_from(history.terms(f) for _, f in sharing if f not in target.facts)

    def related(self) -> list[Memory]:
        return [
            memory
            for matcher, sharing in self._sharing.items()
            for memory, fact in sharing
            if matcher.has_rare(self._history.terms(fact))
        ]

    def findings(self, nearest: Iterable[str]) -> list[Finding]:
        """`nearest` are the ids of the messages that are closest in meaning."""
        sources = (self._target.sources | self._sources()) - {None}
        turns = sources | {self._target.message} - {None}
        found: dict[Passage, Finding] = {}
        for matcher in self._matchers:
            for passage, reason in self._judged(matcher, turns).items():
                if reason == "words" or passage not in found:
                    found[passage] = Finding(passage, self._target, reason, matcher.fact)
            for passage in repeats_of(matcher, self._history, turns):
                found[passage] = Finding(passage, self._target, "words", matcher.fact)
        calls = [passage for passage, _ in self._history.unseen if passage.place in sources]
        said = (self._history.passages(str(id)) for id in sources)
        for passage in [*calls, *(p for group in said for p in self._stating(group, found))]:
            fact = found[passage].fact if passage in found else self._target.facts[-1]
            found[passage] = Finding(passage, self._target, "source", fact)
        return [*found.values(), *self._files(found.values()), *self._near(nearest, found)]

    def _files(self, found: Iterable[Finding]) -> Iterable[Finding]:
        """Nothing can be cut from an image, so it goes with its turn. The rest are offered."""
        files: dict[str, Finding] = {}
        for finding in found:
            place, text = finding.passage.place, finding.passage.text
            in_turn = self._history.files.get(place, ())
            for page in in_turn:
                if page.image and finding.reason != "near":
                    files[page.id] = replace(finding, passage=whole_file(page))
            doubtful = [it for it in in_turn if it.image or (it.place and it.place.name == text)]
            for page in (*doubtful, *self._history.images_before.get(place, ())):
                files.setdefault(page.id, replace(finding, passage=whole_file(page), reason="near"))
        return files.values()

    def _judged(self, matcher: Matcher, sources: set[str | None]) -> dict[Passage, Reason]:
        """The sentences that share a word with it, and are to be cut or offered."""
        history, signs = self._history, dict[Passage, Signs]()
        said = (p for id in history.messages_touching(matcher) for p in history.passages(id))
        for p in (p for p in (*history.outside_messages, *said) if not p.is_unseen):
            if found := matcher.signs(p.text, history.terms(p.text), p.role == "assistant"):
                signs[p] = found
        for passage, reading in self._read(matcher.fact, _worth_reading(signs)).items():
            before = matcher.before_hits(history.terms(passage.text))
            signs[passage] |= signs_of(reading, passage.role == "assistant", before)
        scores = {passage: score(found) for passage, found in signs.items()}
        mentioning = {p.place for p in scores if p.role == "user" and scores[p] >= CUT}
        for reply in (passage for passage in scores if passage.role == "assistant"):
            asked = history.messages[reply.place].asked
            scores[reply] += max(
                _IN_REPLY_TO_SOURCE * (asked in sources),
                _IN_REPLY_TO_MENTION * (asked in mentioning),
            )
        sure = {p for p in scores if scores[p] >= CUT and self._may_cut(matcher, p, signs[p])}
        sure |= self._in_files(matcher, signs)
        doubtful = (p for p in scores if p not in sure and not signs[p].get("about another memory"))
        likely = sorted((p for p in doubtful if scores[p] >= OFFERED), key=scores.__getitem__)
        # The few titles and instructions go out so often that any doubt about one is shown.
        certain = (
            p for p in scores if signs[p].get("a word with no other use") or scores[p] >= CUT
        )
        always = (p for p in history.outside_messages if matcher.has_rare(history.terms(p.text)))
        offered = {*likely[-_MOST_OFFERED:], *certain, *always}
        return {p: "words" if p in sure else "near" for p in scores if p in sure or p in offered}

    def _in_files(self, matcher: Matcher, signs: dict[Passage, Signs]) -> set[Passage]:
        """The scores go by "I" and "you", which a document never says. Nor may a reply from one."""
        if not any(passage.role == "file" for passage in signs):
            return set()
        told = {
            p
            for p, found in signs.items()
            if found.get("share of the fact") == 1
            or matcher.has_telling(self._history.terms(p.text))
            if self._may_cut(matcher, p, found)
        }
        return told if any(passage.role == "file" for passage in told) else set()

    def _may_cut(self, matcher: Matcher, passage: Passage, signs: Signs) -> bool:
        if message := self._target.message:  # other chats are not cut unasked for one message
            in_turn = self._history.messages.get(passage.place)
            return bool(in_turn and in_turn.asked == message)
        is_vague = not (self._target.memory or matcher.rare_words)  # such as "where I live"
        return not (is_vague or any(map(signs.get, _NEVER_ENOUGH)))

    def _stating(self, group: list[Passage], found: dict[Passage, Finding]) -> list[Passage]:
        """Which sentences of a source stated the fact. It may have been saved in other words."""
        if sure := [p for p in group if p in found and found[p].reason == "words"]:
            return sure
        shares = [max(m.share(self._history.terms(p.text)) for m in self._matchers) for p in group]
        best = [p for p, share in zip(group, shares, strict=True) if share == max(shares)]
        read = self._read(self._target.facts[-1], best if len(best) > 1 else [])
        return [max(read, key=lambda passage: read[passage].similar)] if read else best

    def _near(self, nearest: Iterable[str], taken: Collection[Passage]) -> list[Finding]:
        """Sentences that share no word with it. Those that do have been judged."""
        fact, history = self._target.facts[-1], self._history
        others = [
            passage
            for passage in (
                *history.outside_messages[: _UNLIKELY_READ // 4],
                *(p for id in nearest for p in history.passages(id)),
            )
            if not (passage.is_unseen or passage in taken)
            and Matcher(passage.text).rare_words  # "Done." is near to everything
            and not any(matcher.hits(history.terms(passage.text)) for matcher in self._matchers)
        ]
        read = self._read(fact, others[:_UNLIKELY_READ])
        near = [passage for passage in read if _is_near(read[passage], passage)]
        best = sorted(near, key=lambda passage: -read[passage].similar)
        return [Finding(passage, self._target, "near", fact) for passage in best[:_MOST_NEAR]]

    def _sources(self) -> set[str | None]:
        """The tool calls that saved it or asked to forget it, and the messages behind them."""
        places: set[str | None] = set()
        searches = defaultdict[str | None, set[str | None]](set)
        for said, asked in self._history.messages.values() if not self._target.message else ():
            for call in said.calls:
                if self._concerns(call):
                    places |= {asked, call.id, *searches[asked]}
                elif call.name in ("forget_memory", "recall_memories") and not call.is_waiting:
                    searches[asked].add(call.id)  # it led to the call that came next
        return places

    def _concerns(self, call: Call) -> bool:
        ids = [call.outcome.get("saved"), call.outcome.get("known"), call.fact.strip("[] ")]
        ids += call.outcome.get("ended", [])
        by_id = self._target.memory and self._target.is_whole and self._target.memory.id in ids
        return bool(by_id) or fingerprint(call.fact) in self._fingerprints


def repeats_of(matcher: Matcher, history: History, turns: Collection[str | None]) -> list[Passage]:
    """The unseen text that goes with this one. Nobody could tick it, so the bar is low.

    It has most of the text, or a telling word, or is made of its words as a query would be. In the
    `turns` that said it, any rare word will do.
    """
    found = []
    for passage, asked in history.unseen_touching(matcher):
        words = history.terms(passage.text)
        if (
            matcher.is_in(passage.text)
            or matcher.share(words) >= _MOST_OF_IT
            or matcher.has_telling(words)
            or (matcher.has_rare(words) and (asked in turns or matcher.makes_up(words)))
        ):
            found.append(passage)
    return found


def _is_near(reading: Reading, passage: Passage) -> bool:
    is_likely = score(signs_of(reading, passage.role == "assistant")) >= OFFERED
    return reading.similar >= (_NEAR if is_likely else _VERY_NEAR)


def _worth_reading(signs: dict[Passage, Signs]) -> list[Passage]:
    scores = {passage: score(found) for passage, found in signs.items()}
    undecided = sorted((p for p in scores if scores[p] < _CERTAIN), key=lambda p: -scores[p])
    likely = sum(scores[passage] >= _LIKELY for passage in undecided)
    return undecided[: min(likely + _UNLIKELY_READ, _MOST_READ)]
