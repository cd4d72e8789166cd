"""The export for reading. Text is escaped, so that no viewer runs it or fetches an image for it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from memory_tools.base import clock
from memory_tools.chats.readable import readable_messages
from memory_tools.memories.memory import Memory
from memory_tools.transfer.archive import Whole
from memory_tools.transfer.rows import Row, Rows

TITLE = "# What Remembrancer knows"
_MEMORY = re.compile(r"- (?:\[(\d{4}-\d\d-\d\d)\] )?(.+)")
_PINNED, _UNTIL = "  - Pinned", "  - Until "
_SPEAKERS = {"user": "You", "assistant": "Remembrancer"}


def write(memories: Sequence[Memory], chats: Sequence[Whole]) -> str:
    lines = [TITLE, "", "## Memories", ""]
    lines += [line for memory in memories for line in _memory(memory)] or ["None."]
    lines += ["", "## Chats"] if chats else []
    lines += [line for chat in chats for line in _chat(chat)]
    return "\n".join(lines) + "\n"


def read(text: str) -> Rows:
    found = Rows("a Remembrancer export in Markdown")
    for number, line in enumerate(text.split("\n"), 1):
        if memory := _MEMORY.fullmatch(line):
            fact = re.sub(r"\\(.)", r"\1", memory[2])
            found.rows.append(Row(f"Line {number}", fact, memory[1] or ""))
        elif found.rows and line.startswith(_PINNED):
            found.rows[-1] = replace(found.rows[-1], pinned="yes")
        elif found.rows and line.startswith(_UNTIL):
            found.rows[-1] = replace(found.rows[-1], expires=line.removeprefix(_UNTIL).strip())
    found.warnings.append("History and chats are not read from it. The JSON export restores all.")
    return found


def _memory(memory: Memory) -> Iterator[str]:
    yield f"- [{clock.local_day(memory.updated_at)}] {_escaped(memory.fact)}"
    if memory.pinned:
        yield _PINNED
    if memory.expires:
        yield f"{_UNTIL}{memory.expires:%Y-%m-%d}"
    for old in reversed(memory.history):
        yield f"  - Earlier, from {clock.local_day(old.at)}: {_escaped(old.fact)}"


def _chat(chat: Whole) -> Iterator[str]:
    record, messages = chat
    yield from ("", f"### {_escaped(record.title)}")
    for message in readable_messages(record.id, messages):
        if message.text.strip():
            yield ""
            yield f"**{_SPEAKERS[message.role]}**, {message.at.astimezone():%Y-%m-%d %H:%M}"
            yield ""
            yield "  \n".join(f"> {_escaped(line)}" for line in message.text.splitlines())


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>#$|~&]", r"\\\g<0>", " ".join(text.split()))
