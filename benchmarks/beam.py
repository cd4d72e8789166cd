"""Reads BEAM (Tavakoli et al., 2026): generated chats, with questions and evidence by its authors.

Give it a folder of the repository, such as chats/100K, or one JSON file in the form of `_packed`.
"""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from locomo import Conversation, Item, Question

_LONGEST = 50_000


def read(path: Path) -> list[Conversation]:
    if path.is_file():
        return list(map(_conversation, json.loads(path.read_text("utf-8"))))
    folders = sorted(path.glob("[0-9]*"), key=lambda folder: int(folder.name))
    return [_conversation(_packed(folder)) for folder in folders]


def _packed(folder: Path) -> dict[str, Any]:
    """A batch is a chat."""
    chats, day = [], None
    for batch in json.loads((folder / "chat.json").read_text("utf-8")):
        said = [message for turn in batch["turns"] for message in turn]
        day = next(filter(None, (message.get("time_anchor") for message in said)), day)
        messages = [m | {"text": re.sub(r"\s*->->.*", "", m["content"])[:_LONGEST]} for m in said]
        chats.append({"day": day, "messages": messages})
    kinds = json.loads((folder / "probing_questions/probing_questions.json").read_text("utf-8"))
    questions = [
        {"kind": kind, "question": q["question"], "evidence": list(_ids(q.get("source_chat_ids")))}
        for kind, some in kinds.items()
        for q in some
    ]
    return {"chats": chats, "questions": questions}


def _ids(labels: Any) -> Iterator[int]:
    if isinstance(labels, int):
        yield labels
    elif isinstance(labels, dict | list):
        for part in labels.values() if isinstance(labels, dict) else labels:
            yield from _ids(part)


def _conversation(sample: dict[str, Any]) -> Conversation:
    sessions = []
    for number, chat in enumerate(sample["chats"]):
        day = datetime.strptime(chat["day"], "%B-%d-%Y").replace(tzinfo=UTC)
        at = day + timedelta(hours=12, minutes=number)
        said = (m for m in chat["messages"] if m["text"].strip())
        sessions.append([Item(m["text"], at, frozenset([str(m["id"])]), m["role"]) for m in said])
    questions = [
        Question(q["question"], frozenset(map(str, q["evidence"])), q["kind"])
        for q in sample["questions"]
        if q["evidence"]
    ]
    return Conversation([], sessions, questions)
