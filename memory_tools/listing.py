"""How a memory is written for a model: one line, with the fact quoted so that it reads as data."""

import json
import re

_LINE = re.compile(r'^\[(.+?)\] \([^)]*\) (".*")$', re.MULTILINE)


def line(id: str, notes: str, fact: str) -> str:
    """For example: [3f9a01bc] (2026-05-12, pinned) "Name is Anna"."""
    return f"[{id}] ({notes}) {json.dumps(fact, ensure_ascii=False)}"


def facts_in(text: str) -> dict[str, str]:
    """The facts listed in a prompt or a tool's result, by id."""
    return {id: json.loads(quoted) for id, quoted in _LINE.findall(text)}


def tokens(text: str) -> int:
    """A cautious estimate that needs no tokenizer. Counting bytes keeps it fair to all scripts."""
    return len(text.encode()) // 3 + 1
