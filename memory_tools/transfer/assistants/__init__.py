"""The chats of other assistants. To add one, write a module like these and list it in _READERS."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from types import ModuleType
from typing import Any

from memory_tools.base import clock, limits
from memory_tools.base.errors import InputError
from memory_tools.base.limits import MAX_MESSAGE, MAX_NAME, storable
from memory_tools.base.receipt import counted
from memory_tools.chats.message import Stored
from memory_tools.chats.record import ThreadRecord, title_from
from memory_tools.transfer.assistants import chatgpt, claude, deepseek, gemini, open_webui
from memory_tools.transfer.assistants.marks import as_seen
from memory_tools.transfer.assistants.transcript import Said, Transcript
from memory_tools.transfer.contents import Contents, PackedChat
from memory_tools.transfer.report import Skipped

_READERS: list[ModuleType] = [deepseek, chatgpt, claude, open_webui, gemini]
_ONLY_WORDS = (
    "Each chat comes as you last saw it: without earlier edits, reasoning, tool calls, citation "
    "marks, images or attached files."
)


def reader_of(item: Any) -> ModuleType | None:
    return next((r for r in _READERS if isinstance(item, dict) and r.is_a_chat(item)), None)


def read(items: Iterable[Any]) -> Contents:
    """Only each chat's words are kept, so the items may be far larger than the memory."""
    contents, names, owners = Contents("", warnings=[_ONLY_WORDS]), dict[str, None](), set[str]()
    chats: dict[str, PackedChat] = {}
    parts: dict[tuple[str, str | None], list[Said]] = {}
    messages = size = split = 0
    for number, item in enumerate(items, 1):
        where = f"Chat {number}"
        try:
            if not (reader := reader_of(item)):
                raise TypeError
            names[reader.NAME] = None
            transcript: Transcript = reader.read(item)
            if transcript.is_a_part:
                parts.setdefault((reader.NAME, transcript.id), []).extend(transcript.messages)
                continue
            chat = _chat(reader.NAME, transcript)
        except (AttributeError, KeyError, TypeError):
            contents.skipped.append(Skipped(where, "It is damaged, or it is not a chat."))
        else:
            owners |= {str(transcript.owner)} if transcript.owner else set()
            if reason := _reason_to_skip(transcript, chat, chats):
                contents.skipped.append(Skipped.safely(where, reason, chat.thread.title))
            else:
                chats[chat.thread.id] = chat
                messages, size = messages + chat.length, size + len(chat.packed)
                split += sum(len(said.text) > MAX_MESSAGE for said in transcript.messages)
        _refuse_too_much(number, messages, size)
    for (source, id), said in parts.items():
        said.sort(key=lambda message: message.at or clock.now())
        if (chat := _chat(source, Transcript(id, None, None, None, said))).length:
            chats[chat.thread.id] = chat
            messages, size = messages + chat.length, size + len(chat.packed)
            _refuse_too_much(len(chats), messages, size)
    if len(owners) > 1:
        raise InputError(
            f"The file holds the chats of {len(owners)} people, as an administrator's export does. "
            "Export your own, from Settings, Data Controls."
        )
    if split:
        long = f"{counted(split, 'message')} of over {MAX_MESSAGE:,} characters"
        contents.warnings.append(f"{long} will be stored in parts.")
    contents.format = f"chats from {' and '.join(names) or 'another assistant'}"
    contents.chats = list(chats.values())
    return contents


def _chat(source: str, transcript: Transcript) -> PackedChat:
    seen = (m._replace(text=as_seen(m.text, m.role)) for m in transcript.messages)
    said = [m for m in seen if m.role in ("user", "assistant") and m.text.strip()]
    # The same ids at every import tell what is new. A copied chat shares its messages' own ids.
    id = _hashed(source, transcript.id or (transcript.title, said[:1]))[:12]
    times = [message.at for message in said if message.at]
    created = transcript.created_at or min(times, default=transcript.updated_at or clock.now())
    title = " ".join(storable(str(transcript.title or "")).split())[:MAX_NAME]
    title = title or title_from(said[0].text if said else "")
    thread = ThreadRecord(id, title, created, transcript.updated_at or max([created, *times]))
    return PackedChat.of(thread, _messages(id, said, created))


def _messages(thread: str, said: list[Said], at: datetime) -> Iterator[Stored]:
    for message in said:
        at, text = message.at or at, storable(message.text.strip())
        for start in range(0, len(text), MAX_MESSAGE):
            id, part = _hashed(thread, message.id, start)[:16], text[start : start + MAX_MESSAGE]
            yield Stored(id, "user" if message.role == "user" else "assistant", part, at)


def _reason_to_skip(
    transcript: Transcript, chat: PackedChat, earlier: dict[str, PackedChat]
) -> str | None:
    if transcript.private:
        return "You had asked for it not to be remembered."
    if not chat.length:
        return "Nothing was said in it."
    return "It is in the file twice." if chat.thread.id in earlier else None


def _refuse_too_much(chats: int, messages: int, size: int) -> None:
    for count, limit, what in [
        (chats, limits.MAX_IMPORTED_CHATS, "chats"),
        (messages, limits.MAX_IMPORTED_MESSAGES, "messages"),
        (size // 10**6, limits.MAX_IMPORTED_WORDS_BYTES // 10**6, "MB of text in its messages"),
    ]:
        if count > limit:
            raise InputError(
                f"The file has more than the limit of {limit:,} {what}. Unzip it, and import its "
                "conversations files one at a time."
            )


def _hashed(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
