"""What is to be forgotten: memories, some wordings of one, or whatever a description means."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from memory_tools.forgetting.language import terms
from memory_tools.forgetting.matcher import Matcher
from memory_tools.forgetting.meaning import Meaning
from memory_tools.memories.memory import Memory, fingerprint, new_wordings, wordings

_MOST_OF_IT = 0.55
_NEAR = 0.25
_MOST_SENTENCES = 12
_MOST_DOUBTFUL = 5
_MOST_COMPARED = 200


@dataclass(frozen=True)
class Target:
    facts: tuple[str, ...]
    """The texts to look for in chats."""
    memory: Memory | None = None
    """Whose wordings they are. None for a description."""
    doubtful: bool = False
    message: str | None = None
    """The id of the message whose sentences they are, if that is what is being erased."""

    @classmethod
    def of(cls, memory: Memory, doubtful: bool = False) -> "Target":
        return cls(tuple(wording.fact for wording in new_wordings(memory)), memory, doubtful)

    @property
    def is_whole(self) -> bool:
        return bool(self.memory and {*self.facts} == {old.fact for old in wordings(self.memory)})

    @property
    def sources(self) -> set[str | None]:
        """The ids of the messages that its wordings came from."""
        every = wordings(self.memory) if self.memory else ()
        return {wording.source.message for wording in every if wording.fact in self.facts}


def said_in(message: str, sentences: Sequence[str]) -> list[Target]:
    """Those of a message's sentences that have the rarest words, since a search is slow."""
    matchers = map(Matcher, sentences)  # "Thanks." tells nothing, but "I am not well." does
    rarity = {m.fact: m.rarest for m in matchers if m.rare_words or len(terms(m.fact)) > 2}
    rarest = sorted(rarity, key=lambda text: -rarity[text])[:_MOST_SENTENCES]
    return [Target(tuple(rarest), message=message)] if rarest else []


def learned_from(message: str, known: Collection[Memory]) -> list[Target]:
    taught = ([w.fact for w in new_wordings(m) if w.source.message == message] for m in known)
    return [Target(tuple(facts), m) for m, facts in zip(known, taught, strict=True) if facts]


def described(
    about: str, known: Collection[Memory], nearest: Sequence[Memory], meaning: Meaning
) -> list[Target]:
    """The memories that `about` means. Nearness in meaning alone only makes one doubtful."""
    matcher = Matcher(about)
    words = {wording.fact: terms(wording.fact) for m in known for wording in wordings(m)}
    sharing = [fact for fact in words if matcher.share(words[fact]) > _MOST_OF_IT]
    compared = [*sharing[:_MOST_COMPARED], *(w.fact for m in nearest for w in wordings(m))]
    near = {fact: reading.similar for fact, reading in meaning.of(about, compared).items()}
    meant = {fact for fact in words if fingerprint(fact) == fingerprint(about)}
    if not meant and sharing:
        # "Where I live" has no rare word, so of all that say "lives" it means the nearest.
        meant = {fact for fact in sharing if matcher.has_rare(words[fact])}
        meant = meant or {max(sharing, key=lambda fact: near.get(fact, 0))}
    # Once one memory says who "my ex" is, those with that name are in question too.
    names = {name for fact in meant for name in Matcher(fact).names}
    named = {fact for fact in words if names.intersection(words[fact])}
    likely = {*sharing, *named, *(fact for fact in near if near[fact] >= _NEAR)}

    sure, doubtful = [], []
    for memory in known:
        facts = Target.of(memory).facts
        if memory.fact in meant:
            sure.append(Target.of(memory))
        elif earlier := tuple(fact for fact in facts if fact in meant):
            sure.append(Target(earlier, memory))
        elif not likely.isdisjoint(facts):
            doubtful.append(Target.of(memory, doubtful=True))
    doubtful.sort(key=lambda target: -max((f in named) + near.get(f, 0) for f in target.facts))
    return sure + doubtful[:_MOST_DOUBTFUL]
