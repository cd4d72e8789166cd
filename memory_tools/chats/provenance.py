"""Whether a fact comes from the person. If a tool's result could save one, a web page could."""

from collections.abc import Collection, Sequence

from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage

from memory_tools.base.words import all_words, roots, words
from memory_tools.chats.window import MEMORY_TOOLS, is_from_user, text_of, turn_start


def may_save(
    fact: str, ending: Sequence[str], messages: Sequence[AnyMessage], trusted: Collection[str]
) -> bool:
    """`ending` are the facts that it ends, if any. `trusted` tools speak for the person."""
    own, foreign, has_just_read, asked = list[str](), list[str](), False, turn_start(messages)
    for at, message in enumerate(messages):
        is_result = isinstance(message, ToolMessage) and message.name not in MEMORY_TOOLS
        if is_from_user(message) or (is_result and message.name in trusted):
            own.append(text_of(message))
        elif is_result or isinstance(message, HumanMessage):  # such as a summary
            foreign.append(text_of(message))
            has_just_read |= is_result and at > asked
    if not foreign:
        return True
    theirs, read = roots(" ".join(own)), roots(" ".join(foreign))
    if ending:
        return all(
            roots(old) & theirs or not (has_just_read or roots(old) & read) for old in ending
        )
    # A note starts with words of its own: "Prefers", "The user owns".
    first, *rest = [word for word in words(fact) if word.lower() != "user"] or [fact]
    starts_the_note = rest and first in all_words(fact)[:3]
    stated = rest if starts_the_note else [first, *rest]
    unsaid = [word for word in stated if not roots(word) <= theirs]
    if not (has_just_read or roots(" ".join(unsaid)) & read):
        return True
    adds_a_detail = any(word[0].isupper() or word[0].isdigit() for word in unsaid)
    taken = sum(bool(roots(word) & read) for word in unsaid)
    said = len(stated) - len(unsaid)
    return not adds_a_detail and said >= len(unsaid) and taken <= (said > 1)
