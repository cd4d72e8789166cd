"""Claude's memory file, in its older layout of prose and its newer one of Markdown files."""

import re
from pathlib import PurePosixPath
from typing import Any

from memory_tools.base.errors import InputError
from memory_tools.forgetting.passages import sentences_of
from memory_tools.transfer.list_lines import lines_of
from memory_tools.transfer.lists import needs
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
    """The bullets of a file in a folder do not say whom or what they are about."""
    name = (found[1] if (found := _NAME.match(text.replace("\r", ""))) else path.stem).strip()
    name = name.replace("-", " ").capitalize() if name.islower() else name
    return name if path.parts[2:] else ""


def _add(found: Rows, source: str, text: str, subject: str = "", date: str = "") -> None:
    """A bullet is one fact, and so is each sentence of a paragraph."""
    for line in lines_of(text.replace("\r", "")):
        if line.heading or line.emphasised:
            found.headings.append(line.text)
        elif not line.metadata:
            for fact in [line.text] if line.bulleted else _sentences(line.text):
                named = fact.casefold().startswith(f"{subject.casefold()} ")
                stands_alone = source.startswith("topics/") and not needs(subject, fact)
                fact = fact if named or stands_alone or not subject else f"{subject}: {fact}"
                found.rows.append(Row(f"{source}, line {line.number}", fact, line.date or date))
                found.inferred += line.inferred


def _sentences(text: str) -> list[str]:
    whole: list[str] = []
    for part in sentences_of(text):
        if whole and part[0].islower():  # the full stop was an abbreviation's
            whole[-1] += f" {part}"
        else:
            whole.append(part)
    return whole
