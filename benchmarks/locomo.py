"""Reads LoCoMo (Maharana et al., 2024; CC BY-NC 4.0), whose labels are its authors'."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Item:
    text: str
    at: datetime
    turns: frozenset[str]
    """The turns that it is, or that it was drawn from."""
    role: str = "user"


class Question(NamedTuple):
    text: str
    evidence: frozenset[str]
    kind: str = ""


@dataclass(frozen=True)
class Conversation:
    facts: list[Item]
    sessions: list[list[Item]]
    questions: list[Question]


def read(path: Path) -> list[Conversation]:
    return [_conversation(sample) for sample in json.loads(path.read_text("utf-8"))]


def _conversation(sample: dict[str, Any]) -> Conversation:
    talk, facts, sessions = sample["conversation"], [], []
    for name in (name for name in talk if re.fullmatch(r"session_\d+", name)):
        at = datetime.strptime(talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(
            tzinfo=UTC
        )
        turns = zip(talk[name], cycle(["user", "assistant"]))  # the first to speak is the user
        sessions.append(
            [Item(f"{t['speaker']}: {t['text']}", at, _ids(t["dia_id"]), role) for t, role in turns]
        )
        for observations in sample["observation"].get(f"{name}_observation", {}).values():
            facts += [Item(text, at, _ids(source)) for text, source in observations]
    asked = [(q["question"], _ids(q["evidence"])) for q in sample["qa"] if q["category"] <= 4]
    return Conversation(facts, sessions, [Question(text, turns) for text, turns in asked if turns])


def _ids(labels: object) -> frozenset[str]:
    """Some labels run together or are mistyped, as in "D8:6; D9:17" and "D:11:26"."""
    return frozenset(f"{int(a)}:{int(b)}" for a, b in re.findall(r"D:?(\d+):(\d+)", str(labels)))
