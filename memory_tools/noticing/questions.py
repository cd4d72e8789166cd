"""Small questions about a text, which even a small model answers well. They suit any model."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import Any, Literal, get_args

from langchain_core.language_models import BaseChatModel

from memory_tools.base.errors import RemembrancerError
from memory_tools.base.failures import explained, patiently
from memory_tools.chats.endings import visible, was_cut_short
from memory_tools.noticing.languages import language_of

Name = Literal["intent", "news", "facts", "pair", "claim", "forget", "topic", "plan"]

Examples = list[list[str]]
Chat = list[tuple[str, str]]

_START, _END = 700, 300


def ask(model: BaseChatModel, name: Name, text: str, *, insist: bool = False) -> str:
    """The answer to one of questions.toml about `text`. Of a long text it reads the two ends.

    If we `insist`, the embedded model may not answer that there is nothing.
    """
    question = questions()[name]
    if len(text) > _START + _END:
        text = f"{text[:_START]} … {text[-_END:]}"
    examples = _examples(question["examples"], text)
    options: dict[str, Any] = {}
    if is_embedded(model):
        chat = _for_embedded(question, examples, text)
        whole = '" " answer "\\n\\n"' if "labels" in question else "answer"
        grammar = f"root ::= {whole}\nanswer ::= {question['something' if insist else 'answer']}"
        options = {"question": name, "grammar": grammar, "doubt": question.get("doubt", 0)}
    else:
        chat = _as_a_chat(question, examples, text)
    try:
        # With no callbacks, the answer stays out of the reply that is being streamed.
        answer = patiently(lambda: model.invoke(chat, {"callbacks": []}, **options))
    except RemembrancerError:
        raise
    except Exception as error:
        raise explained(error, "chat model") from error
    text = visible(answer.text)
    return (text.rpartition("\n")[0] if was_cut_short(answer) else text).strip()


def compared(model: BaseChatModel, older: str, newer: str) -> str:
    """SAME, CHANGED or BOTH, with a "?" if the model was in doubt. Any other answer means BOTH."""
    older, newer = (" ".join(fact.split())[: _START // 2] for fact in (older, newer))
    answer = ask(model, "pair", f"{older}\nNewer: {newer}").upper()
    verdict = re.match(r"\W*((?:SAME|CHANGED|BOTH)\b\??)", answer)
    return verdict[1] if verdict else "BOTH"


def has_examples_for(text: str) -> bool:
    return language_of(text, sure=False) in questions()["facts"]["examples"]


def is_embedded(model: BaseChatModel) -> bool:
    return model._llm_type == "embedded"


def fixed_prompts() -> Iterator[tuple[Name, Chat]]:
    """Each that the embedded model may be given, with no text to ask about."""
    for name in get_args(Name):
        every = (question := questions()[name])["examples"]
        for examples in every.values() if isinstance(every, dict) else [every]:
            yield name, _for_embedded(question, examples, "")


@cache
def questions() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("questions.toml").read_text("utf-8"))


def _as_a_chat(question: dict[str, Any], examples: Examples, text: str, label: str = "") -> Chat:
    turns = ([("user", label + asked), ("assistant", answer)] for asked, answer in examples)
    return [("system", question["rule"]), *chain(*turns), ("user", label + text)]


def _for_embedded(question: dict[str, Any], examples: Examples, text: str) -> Chat:
    """Mostly a text to go on with, in two parts: in a chat, it may obey what it should judge."""
    text = "\n".join(filter(str.strip, text.splitlines()))
    if "labels" not in question:
        return _as_a_chat(question, examples, text, "Message: ")
    asked, answered = question["labels"]
    solved = [f"{asked}: {example}\n{answered}: {answer}" for example, answer in examples]
    return [
        ("system", "\n\n".join([question["rule"], *solved, ""])),
        ("user", f"{asked}: {text}\n{answered}:"),
    ]


def _examples(examples: Examples | dict[str, Examples], text: str) -> Examples:
    """Where they are kept by language, those in the text's, or else the English ones."""
    if isinstance(examples, list):
        return examples
    return examples.get(language_of(text, sure=False) or "en", examples["en"])
