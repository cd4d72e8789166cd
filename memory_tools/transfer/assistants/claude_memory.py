"""Claude's memory file, in its older layout of prose and its newer one of Markdown files."""

import re
from pathlib import PurePosixPath
from typing import Any

from memory_tools.base.errors import InputError
from memory_tools.forgetting.passages import sentences_of
from memory_tools.transfer.list_lines import lines_of
from memory_tools.transfer.lists import outline
from memory_tools.transfer.rows import Row, Rows, refuse_too_many

_KEYS = {"conversations_memory", "project_memories", "memory_files"}
_NAME = re.compile(r"\A\s*---\n(?:.*\n)*?name: *[\"']?(.+?)[\"']? *\n")


def read(items: list[Any]) -> Rows | None:
    """None if none of these is such a file."""
    memories = [item for item in items if isinstance(item, dict) and _KEYS & item.keys()]
    found = Rows("Claude's memory", headings={"Work context": False})
    try:
        for memory in memories:
            _add(found, "Summary", memory.get("conversations_memory") or "")
            for number, text in enumerate((memory.get("project_memories") or {}).values(), 1):
                _add(found, f"Project {number}", text or "")
            for file in memory.get("memory_files") or []:
                path, text = PurePosixPath("/", file["path"]), file.get("content") or ""
                date = str(file.get("updated_at") or "")
                _add(found, str(path)[1:80], text, _subject(path, text), date)
    except (AttributeError, KeyError, TypeError):
        raise InputError("Claude's memory file is damaged. Export it again.") from None
    refuse_too_many(len(found.rows))
    return found if memories else None


def _subject(path: PurePosixPath, text: str) -> str:
    """The bullets of a file in a folder do not say whom or what they are about."""
    name = (found[1] if (found := _NAME.match(text.replace("\r", ""))) else path.stem).strip()
    name = name.replace("-", " ").capitalize() if name.islower() else name
    return name if path.parts[2:] else ""


def _add(found: Rows, source: str, text: str, subject: str = "", date: str = "") -> None:
    """A bullet is one fact, and so is each sentence of a paragraph."""
    lines = [line for line in lines_of(text.replace("\r", "")) if not line.metadata]
    for line, above in outline(lines):
        for fact in [line.text] if line.bullet else _sentences(line.text):
            named = not subject or fact.casefold().startswith(f"{subject.casefold()} ")
            under = (*([] if named else [subject]), *(part.text for part in above))
            where = f"{source}, line {line.number}"
            found.rows.append(Row(where, fact, line.date or date, under=under))
            found.inferred += line.inferred


def _sentences(text: str) -> list[str]:
    whole: list[str] = []
    for part in sentences_of(text):
        if whole and part[0].islower():  # the full stop was an abbreviation's
            whole[-1] += f" {part}"
        else:
            whole.append(part)
    return whole
