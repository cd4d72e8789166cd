"""Writes all that a user has: as JSON that restores whole, as Markdown to read, or as CSV."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from memory_tools.base import clock
from memory_tools.base.errors import InputError
from memory_tools.base.limits import Format
from memory_tools.chats.message import has_files, readable_messages
from memory_tools.chats.threads import Whole
from memory_tools.memories.memory import Memory
from memory_tools.memories.preferences import Choices
from memory_tools.memories.record import to_record

NAME, VERSION = "remembrancer", 2
TITLE, PINNED, UNTIL = "# What Remembrancer knows", "  - Pinned", "  - Until "
# A spreadsheet would run such a cell. One more apostrophe keeps it text, and reading removes it.
FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")
PROJECT = "# Project: "
COLUMNS = ("fact", "date", "pinned", "expires", "source", "id")
_SPEAKERS = {"user": "You", "assistant": "Remembrancer"}


class Part(NamedTuple):
    """What one project holds, or what is outside any."""

    memories: list[Memory]
    chats: list[Whole]
    choices: Choices


def export(format: Format, general: Part, projects: Mapping[str, Part]) -> str:
    """The same data always gives the same bytes, so that two exports can be compared."""
    general, projects = _in_order(general), {name: _in_order(p) for name, p in projects.items()}
    if format == "csv":
        return _csv({"": general, **projects})
    if format == "markdown":
        titled = {TITLE: general} | {PROJECT + _escaped(name): p for name, p in projects.items()}
        return "\n".join(_markdown(title, p.memories, p.chats) for title, p in titled.items())
    if format != "json":
        raise InputError(f'{format!r:.40} is not a format. Use "json", "markdown" or "csv".')
    # An earlier release could not restore projects or attachments, so it must refuse the file.
    is_newer = projects or any(has_files(messages) for _, messages in general.chats)
    document = {"format": NAME, "version": VERSION if is_newer else 1, **_part_json(general)}
    if projects:
        document["projects"] = [{"name": name, **_part_json(p)} for name, p in projects.items()]
    return json.dumps(document, ensure_ascii=False, indent=1) + "\n"


def _in_order(part: Part) -> Part:
    memories = sorted(part.memories, key=lambda memory: (memory.created_at, memory.id))
    return Part(
        memories, sorted(part.chats, key=lambda c: (c[0].created_at, c[0].id)), part.choices
    )


def _part_json(part: Part) -> dict[str, Any]:
    return {
        "memories": list(map(_memory_json, part.memories)),
        "chats": list(map(_chat_json, part.chats)),
    } | ({} if part.choices.is_default else {"preferences": part.choices.to_json()})


def _memory_json(memory: Memory) -> dict[str, Any]:
    return {"id": memory.id} | {key: part for key, part in to_record(memory).items() if key != "v"}


def _chat_json(chat: Whole) -> dict[str, Any]:
    record, messages = chat
    calls = {call.id for last in messages[-1:] for call in last.waiting}
    waiting = {call: what for call, what in record.pending_forget.items() if call in calls}
    optional: dict[str, Any] = {
        "off_record_since": record.off_record_since,
        "replaced": record.replaced,
    }
    optional |= {"pinned": record.pinned}
    return {
        "id": record.id,
        "title": record.title,
        "created_at": record.created_at.isoformat(),
        "updated_at": record.updated_at.isoformat(),
        "pending_forget": dict(sorted(waiting.items())),
        "messages": [message.to_json() for message in messages],
    } | {key: value for key, value in optional.items() if value}


def _csv(parts: Mapping[str, Part]) -> str:
    out = io.StringIO()
    out.write("\N{BYTE ORDER MARK}")  # or Excel garbles every letter beyond ASCII
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    more = ["remembrancer_project"] * (len(parts) > 1)
    writer.writerow([*COLUMNS, *more])
    for project, m in ((name, memory) for name, part in parts.items() for memory in part.memories):
        day, expires = clock.local_day(m.updated_at), m.expires.isoformat() if m.expires else ""
        cells = [m.fact, str(day), "yes" if m.pinned else "", expires, m.source.kind, m.id]
        cells += [project] * len(more)
        writer.writerow(f"'{cell}" if FORMULA.match(cell) else cell for cell in cells)
    return out.getvalue()


def _markdown(title: str, memories: Sequence[Memory], chats: Sequence[Whole]) -> str:
    """Text is escaped, so that no viewer runs it or fetches an image for it."""
    lines = [title, "", "## Memories", ""]
    lines += [line for memory in memories for line in _memory_lines(memory)] or ["None."]
    lines += ["", "## Chats"] if chats else []
    lines += [line for chat in chats for line in _chat_lines(chat)]
    return "\n".join(lines) + "\n"


def _memory_lines(memory: Memory) -> Iterator[str]:
    yield f"- [{clock.local_day(memory.since)}] {_escaped(memory.fact)}"
    if memory.pinned:
        yield PINNED
    if day := memory.last_day:  # one that ended today must not be read back as holding today
        yield f"{UNTIL}{min(day, clock.today() - timedelta(1)) if memory.expired else day}"
    for old in reversed(memory.earlier.values()):
        yield f"  - Earlier, from {clock.local_day(old.at)}: {_escaped(old.fact)}"


def _chat_lines(chat: Whole) -> Iterator[str]:
    record, messages = chat
    yield from ("", f"### {_escaped(record.title)}")
    for message in readable_messages(record.id, messages):
        if message.text.strip():
            yield ""
            yield f"**{_SPEAKERS[message.role]}**, {message.at.astimezone():%Y-%m-%d %H:%M}"
            yield ""
            yield _quoted(message.text)
        for file in message.files:
            yield from ("", f"Attached: {_escaped(file.name)}")
            yield from (f"\n{_quoted(page.text)}" for page in file.pages if page.text)


def _quoted(text: str) -> str:
    return "  \n".join(f"> {_escaped(line.strip())}" for line in text.splitlines())


def _escaped(text: str) -> str:
    """One line, on which whatever cannot be seen is spelt by its number."""
    text = re.sub(r"[\\`*_\[\]<>#$|~&]", r"\\\g<0>", text)
    return re.sub(r"^ | \Z|[\x00-\x1f\x7f-\x9f\u2028\u2029]", lambda it: f"&#{ord(it[0])};", text)


def unescaped(text: str) -> str:
    return re.sub(r"\\(.)|&#(\d{1,4});", lambda it: it[1] or chr(int(it[2])), text)
