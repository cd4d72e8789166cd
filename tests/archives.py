"""Invented exports, in the shapes of other assistants'."""

import io
import json
import zipfile
from datetime import UTC, datetime

MARCH = datetime(2024, 3, 5, 12, tzinfo=UTC)
ROOT = "00000000-0000-4000-8000-000000000000"


def file(document):
    return io.BytesIO(json.dumps(document).encode())


def zipped(members):
    """`members` maps each name to bytes, or to what goes in as JSON."""
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as zip:
        for name, content in members.items():
            zip.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return data


def gpt_message(role, text, at=None, **more):
    content = {"content_type": "text", "parts": [text]}
    return {"author": {"role": role}, "create_time": at, "content": content, "metadata": {}} | more


def chatgpt(id, title, *said, at=MARCH, **more):
    """Each of `said` is a whole message, or a text of the user's and the assistant's in turn."""
    mapping, parent = {"root": {"id": "root", "parent": None, "message": None}}, "root"
    for n, message in enumerate(said):
        if isinstance(message, str):
            message = gpt_message(("user", "assistant")[n % 2], message, at.timestamp() + n)
        mapping[f"m{n}"] = {"id": f"m{n}", "parent": parent, "message": message}
        parent = f"m{n}"
    times = {"create_time": at.timestamp(), "update_time": at.timestamp() + 60}
    return {"id": id, "title": title, **times, "mapping": mapping, "current_node": parent} | more


def claude(id, title, *said):
    messages = [
        {
            "uuid": f"m{n}",
            "sender": ("human", "assistant")[n % 2],
            "text": f"hidden {text}",
            "content": [{"type": "thinking", "thinking": "hidden"}, {"type": "text", "text": text}],
            "created_at": f"2024-03-05T12:00:{n:02}.000000Z",
            "parent_message_uuid": f"m{n - 1}" if n else ROOT,
        }
        for n, text in enumerate(said)
    ]
    times = {"created_at": "2024-03-05T12:00:00.000000Z", "updated_at": "2024-03-05T12:01:00Z"}
    return {"uuid": id, "name": title, **times, "chat_messages": messages}


def deepseek(id, title, *said):
    mapping = {"root": {"id": "root", "parent": None, "message": None}}
    for n, text in enumerate(said):
        kinds = [("THINK", "hidden"), ("RESPONSE", text)] if n % 2 else [("REQUEST", text)]
        message = {"inserted_at": f"2024-03-05T20:00:{n:02}+08:00"}
        message["fragments"] = [{"type": kind, "content": words} for kind, words in kinds]
        mapping[str(n + 1)] = {"parent": str(n or "root"), "message": message}
    times = {"inserted_at": "2024-03-05T20:00:00+08:00", "updated_at": "2024-03-05T20:01:00+08:00"}
    return {"id": id, "title": title, **times, "mapping": mapping}


def open_webui(id, title, *said, user="u1"):
    at = int(MARCH.timestamp())
    messages = {
        f"m{n}": {
            "id": f"m{n}",
            "parentId": f"m{n - 1}" if n else None,
            "role": ("user", "assistant")[n % 2],
            "content": text,
            "timestamp": at + n,
        }
        for n, text in enumerate(said)
    }
    history = {"currentId": f"m{len(said) - 1}", "messages": messages}
    chat = {"title": title, "history": history, "messages": [{"content": "hidden"}]}
    times = {"created_at": at, "updated_at": at + 60}
    return {"id": id, "user_id": user, "title": title, "chat": chat, **times}


def many_chats(count=30):
    said = ([f"Note {chat} {n} kw{chat}x{n}" for n in range(10)] for chat in range(count))
    return file([chatgpt(f"c{n}", f"Chat {n}", *lines) for n, lines in enumerate(said)])
