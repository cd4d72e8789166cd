"""Small questions about a text, which even a small model answers well. They suit any model."""

import math
import tomllib
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import Any, Literal

import wordfreq
from langchain_core.language_models import BaseChatModel

from memory_tools.base.errors import RemembrancerError
from memory_tools.base.failures import explained
from memory_tools.base.words import all_words
from memory_tools.chats.window import visible, was_cut_short

Name = Literal["intent", "facts", "subject", "news", "forget", "topic"]

Examples = list[list[str]]

_START, _END = 700, 300
_HEAD_START = {"en": 6, "fr": 4, "ru": 4}
"""Every language borrows English words, so one name could tip a short English message."""
NAMES = {
    "en": "English",
    "fr": "French",
    "ru": "Russian",
    "es": "Spanish",
    "de": "German",
    "it": "Italian",
    "pt": "Portuguese",
}
_RAREST = 1e-7


def ask(model: BaseChatModel, name: Name, text: str) -> str:
    """The answer to one of questions.toml about `text`. Of a long text it reads the two ends."""
    question = _questions()[name]
    if len(text) > _START + _END:
        text = f"{text[:_START]} … {text[-_END:]}"
    examples = _examples(question["examples"], text)
    options: dict[str, Any] = {}
    if is_embedded(model):
        chat = _as_one_text(question, examples, text)
        grammar = f'root ::= " " answer "\\n\\n"\nanswer ::= {question["answer"]}'
        options = {"question": name, "grammar": grammar}
    else:
        turns = (zip(("user", "assistant"), example, strict=True) for example in examples)
        chat = [("system", question["rule"]), *chain(*turns), ("user", text)]
    try:
        # With no callbacks, the answer stays out of the reply that is being streamed.
        answer = model.invoke(chat, {"callbacks": []}, **options)
    except RemembrancerError:
        raise
    except Exception as error:
        raise explained(error, "chat model", "MODEL") from error
    text = visible(answer.text)
    return (text.rpartition("\n")[0] if was_cut_short(answer) else text).strip()


def is_embedded(model: BaseChatModel) -> bool:
    return model._llm_type == "embedded"


def _as_one_text(question: dict[str, Any], examples: Examples, text: str) -> list[tuple[str, str]]:
    """A text to go on with, in two parts. In a chat, a small model obeys what it should judge."""
    asked, answered = question["labels"]
    solved = [f"{asked}: {example}\n{answered}: {answer}" for example, answer in examples]
    text = "\n".join(filter(str.strip, text.splitlines()))
    return [
        ("system", "\n\n".join([question["rule"], *solved, ""])),
        ("user", f"{asked}: {text}\n{answered}:"),
    ]


def _examples(examples: Examples | dict[str, Examples], text: str) -> Examples:
    """Where they are kept by language, those in the text's, or else a few of each."""
    if isinstance(examples, list):
        return examples
    return examples.get(
        language_of(text) or "", [e for some in examples.values() for e in some[:5]]
    )


@cache
def _questions() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("questions.toml").read_text("utf-8"))


def language_of(text: str) -> str | None:
    """The likeliest of a few, or None if none of them has any of its words."""
    words = [word for word in all_words(text.lower()) if not word.isdigit()]

    def likelihood(language: str) -> float:
        frequency = wordfreq.get_frequency_dict(language, "small")
        return sum(math.log(frequency.get(word, _RAREST) / _RAREST) for word in words)

    scores = {code: fit + _HEAD_START.get(code, 0) for code in NAMES if (fit := likelihood(code))}
    return max(scores, key=scores.__getitem__, default=None)
