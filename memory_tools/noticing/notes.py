"""The facts that a message states. The model words them, and code checks them against the text."""

import re
from itertools import takewhile

import regex
from langchain_core.language_models import BaseChatModel

from memory_tools.base.limits import MAX_FACT
from memory_tools.base.words import UNSPACED, all_words, root, roots, script_of, stem
from memory_tools.noticing.questions import ask

_MOST_NOTES = 6
_EARLIER_CHARACTERS = 200
_SHORTEST_TOLD = 3
_PAUSE = re.compile(r"(?<=\w)[,.!;)]+\s")
_COLON = re.compile(r"\s?:\s+(?=\w)")
_QUESTION = re.compile(r"(?:^|(?<=[,.!;?\n]))[^,.!;?\n]*\?")
# Code, and quotations of four words or more. A shorter one is usually a name or a title.
_SOMEONE_ELSES = regex.compile(
    rf'(?s)```.*?```|["“«「]\s*(?:[^\s"”»」]+\s+){{3}}[^"”»」]*["”»」]'
    rf'|["“«「](?:[{UNSPACED}][^{UNSPACED}"”»」]*){{8,}}["”»」]'
)


def notes_in(model: BaseChatModel, message: str, earlier: str = "") -> list[str]:
    """`earlier` is the user's message before, which tells who "she" is or what is corrected."""
    message = own_words(message)
    task, *material = _COLON.split(message, maxsplit=1)
    if material and {mark for mark, _ in _parts(model, task, "")} == {"ASK"}:
        return []  # what follows is a quotation without its marks
    parts = _parts(model, message, earlier)
    # A fact beside a request or a wish is often lost in it, and found when it stands alone.
    told = _QUESTION.sub("", message) if "?" in message else _PAUSE.split(message)[0]
    no_facts = {mark for mark, _ in parts} <= {"ASK", "WISH"}
    if no_facts and told != message and len(all_words(told)) >= _SHORTEST_TOLD:
        parts += _parts(model, told.strip(), earlier)
    if all(mark != "ASK" for mark, _ in parts):  # then any question has been taken for a statement
        message = _QUESTION.sub("", message)
    notes = dict.fromkeys(
        text[0].upper() + text[1:]
        for mark, text in parts
        if (mark == "SELF" or (mark == "RELATIVE" and ": " in text))  # it must say who
        and roots(text.rpartition(": ")[2]) & roots(message)
    )
    sound = [
        note
        for note in notes
        if len(note) <= MAX_FACT and is_borne_out(note, with_earlier(message, earlier))
    ]
    return [n for n in sound if not any(roots(n) < roots(fuller) for fuller in sound)][:_MOST_NOTES]


def own_words(message: str) -> str:
    return _SOMEONE_ELSES.sub("…", message)


def with_earlier(message: str, earlier: str) -> str:
    start = " ".join(own_words(earlier).split())[:_EARLIER_CHARACTERS]
    return f"(Earlier: {start})\n{message}" if start else message


def _parts(model: BaseChatModel, message: str, earlier: str) -> list[tuple[str, str]]:
    """Each line of the model's answer, as its mark and its text, until the writer takes a role."""
    answer = ask(model, "facts", with_earlier(message, earlier))
    lines = (line.partition(":") for line in answer.splitlines())
    parts = ((mark.strip(" -•*").upper(), text.strip(" *.")) for mark, _, text in lines)
    return [(mark, text) for mark, text in takewhile(lambda part: part[0] != "ROLE", parts) if text]


def is_borne_out(note: str, source: str) -> bool:
    """Models invent details, and copy them from the examples.

    So a note must be in the script of its source, and add no name or number to it.
    """
    written = all_words(source)
    first, *rest = all_words(note)
    details = [word for word in [first.lower(), *rest] if word.isdigit() or word[0].isupper()]
    # People run words together ("14k", "jhabite"), so a detail may stand anywhere in the text.
    text = " ".join([*written, *map(stem, written)]).casefold()
    in_script = script_of(first) in {script_of(word) for word in written}
    return in_script and all(root(word) in text for word in details)
