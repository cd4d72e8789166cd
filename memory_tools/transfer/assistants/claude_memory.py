"""Claude's memory file, in its older layout of prose and its newer one of Markdown files."""

import re
from pathlib import PurePosixPath
from typing import Any

from memory_tools.base.errors import InputError
from memory_tools.forgetting.passages import sentences_of
from memory_tools.transfer.list_lines import lines_of
from memory_tools.transfer.rows import Row, Rows, refuse_too_many

_KEYS = {"conversations_memory", "project_memories", "memory_files"}
_NAME = re.compile(r"\A\s*---\n(?:.*\n)*?name: *[\"']?(.+?)[\"']? *\n")


def is_a_memory(item: Any) -> bool:
    return isinstance(item, dict) and not _KEYS.isdisjoint(item)


def read(memories: list[dict[str, Any]]) -> Rows:
    found = Rows("Claude's memory")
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
    return found


def _subject(path: PurePosixPath, text: str) -> str:
    """The bullets about a person or a project do not say who or what it is."""
    if len(path.parts) < 3 or path.parts[1] == "topics":
        return ""
    name = (found[1] if (found := _NAME.match(text.replace("\r", ""))) else path.stem).strip()
    return name.replace("-", " ").capitalize() if name.islower() else name


def _add(found: Rows, source: str, text: str, subject: str = "", date: str = "") -> None:
    """A bullet is one fact, and so is each sentence of a paragraph."""
    for line in lines_of(text.replace("\r", "")):
        if line.heading or line.emphasised:
            found.headings.append(line.text)
        elif not line.metadata:
            for fact in [line.text] if line.bulleted else sentences_of(line.text):
                named = subject.casefold() in fact.casefold()
                fact = fact if named else f"{subject}: {fact}"
                found.rows.append(Row(f"{source}, line {line.number}", fact, line.date or date))
                found.inferred += line.inferred
