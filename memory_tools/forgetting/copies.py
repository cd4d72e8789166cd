"""A host's state may repeat its messages, as deepagents' files do. What was cut goes there too."""

import html
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AnyMessage, ToolMessage

from memory_tools import prompts
from memory_tools.base.words import all_words, stems
from memory_tools.chats.window import calls_of, plain, text_of
from memory_tools.forgetting.matcher import Matcher
from memory_tools.forgetting.passages import sentences_of


def sentences_cut(before: Sequence[AnyMessage], after: Sequence[AnyMessage]) -> list[str]:
    """The longest first. A tool's text is cut whole, so only its telling sentences count."""
    sure, doubtful = set[str](), set[str]()
    for old, new in zip(before, map(plain, after), strict=True):
        left = {sentence for text in _texts(new) for sentence in sentences_of(text)}
        for number, text in enumerate(_texts(old)):
            sentences = sentences_of(text)
            is_spoken = number == 0 and not isinstance(old, ToolMessage)
            (sure if is_spoken or len(sentences) == 1 else doubtful).update(set(sentences) - left)
    telling = stems(" ".join(word for text in sure for word in Matcher(text).rare_words))
    gone = sure | {sentence for sentence in doubtful if stems(sentence) & telling}
    return sorted(gone | {html.escape(text, quote=False) for text in gone}, key=len, reverse=True)


def without(sentences: Sequence[str], value: Any) -> Any:
    if type(value) is dict:
        return {key: without(sentences, part) for key, part in value.items()}
    if type(value) is list:
        return [without(sentences, part) for part in value]
    for sentence in sentences if type(value) is str else ():
        if sentence in value:
            # A lone word may be the host's own data, unless it is quoted as a message or argument.
            is_a_word = len(all_words(sentence)) < 2
            before, after = ("(?<=[\"'>])", "(?=[\"'<])") if is_a_word else (r"(?<!\w)", r"(?!\w)")
            value = re.sub(before + re.escape(sentence) + after, prompts.FORGOTTEN_MARK, value)
    return value


def _texts(message: AnyMessage) -> list[str]:
    arguments = (str(value) for call in calls_of(message) for value in call["args"].values())
    return [text_of(message), *arguments]
