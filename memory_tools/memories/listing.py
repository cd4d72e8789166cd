"""How a memory is written for a model: one line, with the fact quoted so that it reads as data."""

import json
import re
from datetime import date

_LINE = re.compile(r'^\[(.+?)\] \([^)]*\) (".*")$', re.MULTILINE)
_EXCERPT_LINE = re.compile(r'^On (\S+), the (\w+): (".*")$', re.MULTILINE)
_EXCERPT = 1_200


def line(id: str, notes: str, fact: str) -> str:
    """For example: [3f9a01bc] (2026-05-12, pinned) "Name is Anna"."""
    return f"[{id}] ({notes}) {json.dumps(fact, ensure_ascii=False)}"


def facts_in(text: str) -> dict[str, str]:
    """The facts listed in a prompt or a tool's result, by id."""
    return {id: json.loads(quoted) for id, quoted in _LINE.findall(text)}


def excerpt(day: date, role: str, text: str) -> str:
    """For example: On 2026-05-12, the user: "Any ideas for dinner?"."""
    text = text if len(text) <= _EXCERPT else text[:_EXCERPT] + "…"
    return f"On {day}, the {role}: {json.dumps(text, ensure_ascii=False)}"


def excerpts_in(text: str) -> list[tuple[str, str, str]]:
    """The day, role and text of each excerpt in a tool's result."""
    return [(day, role, json.loads(quoted)) for day, role, quoted in _EXCERPT_LINE.findall(text)]


def tokens(text: str) -> int:
    """A cautious estimate that needs no tokenizer. Counting bytes keeps it fair to all scripts."""
    return len(text.encode()) // 3 + 1
