"""Gemini's `MyActivity.json`, from Google Takeout. Each item is one exchange, and not a chat."""

import html
import re
from typing import Any

from memory_tools.transfer.assistants.transcript import Said, Transcript, time_of

NAME = "Gemini"

# A title is a word for "Prompted", and the prompt. In a language that we lack, that word stays.
_PROMPTED = re.compile(
    r"(?:Prompted|Branched|Eingegebener Prompt:|Has dicho:|送信したメッセージ:)\s"
)
_CHAT = re.compile(r"gemini\.google\.com/(?:u/\d+/)?app/(\w+)")
_LINE_END = re.compile(r"<br\s*/?>|</(?:p|h\d|li|tr|pre|div)>\n?")


def is_a_chat(item: dict[str, Any]) -> bool:
    is_geminis = "Gemini" in f"{item.get('header')}{item.get('products')}" or "safeHtmlItem" in item
    return is_geminis and "time" in item


def read(item: dict[str, Any]) -> Transcript:
    """One that names no chat goes with the others of its day. Feedback and the like have none."""
    at, title = time_of(item["time"]), item.get("title") or ""
    page = "\n".join(part.get("html") or "" for part in item.get("safeHtmlItem") or [])
    page = re.sub(r"</t[dh]>", " | ", _LINE_END.sub("\n", page)).replace("<li>", "- ")
    reply, verb = html.unescape(re.sub(r"<[^<>]*>", "", page)), _PROMPTED.match(title)
    prompt = title[verb.end() if verb else 0 :] if reply or title.startswith("Prompted") else ""
    chat, id = _CHAT.search(f"{item.get('details')}{item.get('titleUrl')}"), str(item["time"])
    said = [Said(f"{id} asked", "user", at, prompt), Said(id, "assistant", at, reply)]
    return Transcript(chat[1] if chat else id[:10], None, None, None, said, is_a_part=True)
