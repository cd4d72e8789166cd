"""Adds a chat's files to each request. They are read from the store, and enter no checkpoint."""

import threading
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from cachetools import LRUCache
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AnyMessage

from memory_tools import prompts
from memory_tools.base.limits import tokens
from memory_tools.base.off_loop import off_loop
from memory_tools.chats.chat import Chat
from memory_tools.chats.message import Attachment, Message, readable_messages
from memory_tools.chats.window import FILES_IN_PART, turn_start, with_text
from memory_tools.memories.memory import quoted
from memory_tools.search.passages import passages
from memory_tools.user_memory import UserMemory

Request = ModelRequest[Any]
Response = ModelResponse[Any]

_PAGES_SEARCHED = 40
_MOST_IMAGES = 10


class GiveFiles(AgentMiddleware[Any, Any]):
    """The newest files go whole, as far as they fit. Of the rest, the best passages go."""

    def __init__(self, budget: int, takes_images: bool) -> None:
        self._budget, self._takes_images = budget, takes_images
        self._guard = threading.Lock()
        self._ranked = LRUCache[tuple[str, str], list[tuple[str, int]]](1_000)
        """By message: pages' ids and passages' numbers. A prompt must not change in a turn."""

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        request, notes = self._with_files(request)
        (response := handler(request)).result[0].response_metadata.update(notes)
        return response

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        request, notes = await off_loop(self._with_files)(request)
        (response := await handler(request)).result[0].response_metadata.update(notes)
        return response

    def _with_files(self, request: Request) -> tuple[Request, dict[str, bool]]:
        memory = UserMemory.of(request.runtime)
        chat = memory.chat_of(request.state["messages"])
        said = [m for m in readable_messages(chat.id, chat.with_files()) if m.role == "user"]
        messages, room, images = list(request.messages), self._budget, _MOST_IMAGES
        places, last = {m.id: at for at, m in enumerate(messages)}, turn_start(messages)
        too_long: list[Attachment] = []
        for message, file in reversed([(it, file) for it in said for file in it.files]):
            at = places.get(message.id, last)  # its own message may be too far back
            if file.image:
                messages[at] = _with_image(messages[at], file, self._takes_images and images > 0)
                images -= 1
            elif (cost := _cost(file.pages)) > room:
                too_long.append(file)
            elif any(page.text for page in file.pages):
                messages[at], room = with_text(messages[at], _as_prompt(file.pages)), room - cost
        if too_long:  # even when the others have taken all the room
            with memory.searching_from(request.state["messages"]):
                best = self._best(memory, chat, said[-1], too_long, max(room, self._budget // 4))
            messages[last] = with_text(messages[last], _as_prompt(best, prompts.FILES_IN_PART))
        notes = {FILES_IN_PART: True} if too_long else {}
        return request.override(messages=messages) if said else request, notes

    def _best(
        self, memory: UserMemory, chat: Chat, asked: Message, files: list[Attachment], room: int
    ) -> list[Message]:
        """In the files' own order. Each file's opening comes second, as it says what that is."""
        pages = {page.id: page for file in files for page in file.pages}
        with self._guard:
            ranked = self._ranked.get((chat.checkpoint, asked.id))
        if ranked is None:
            if (embedder := memory.store.embedder) and embedder.by_token:  # so it stays here
                chat.embed({n: it for n, it in chat.last_turn().items() if it.place})
            hits = memory.threads.hits(
                asked.text, _PAGES_SEARCHED, lambda m: m.id in pages, wait=False
            )
            ranked = [(hit.entry.id, hit.passage) for hit in hits]
            with self._guard:
                self._ranked[chat.checkpoint, asked.id] = ranked
        split = {id: passages(page.text) for id, page in pages.items()}
        openings = [(file.pages[0].id, 0) for file in files]
        around = [(id, number + step) for step in (1, -1) for id, number in ranked]
        rest = [(id, number) for id, _ in ranked for number in range(len(split.get(id, ())))]
        chosen = {}
        for id, number in dict.fromkeys([*ranked[:1], *openings, *ranked, *around, *rest]):
            if 0 <= number < len(split.get(id, ())):
                passage = replace(pages[id], text=split[id][number].strip())
                if (cost := _cost([passage])) <= room:
                    chosen[id, number], room = passage, room - cost
        return [chosen[id, n] for id in pages for n in range(len(split[id])) if (id, n) in chosen]


def _as_prompt(pages: Sequence[Message], remark: str = "") -> str:
    lines = (f"{page.speaker}: {quoted(page.text)}" for page in pages)
    return prompts.FILES.format(some=remark, lines="\n".join(lines))


def _cost(pages: Sequence[Message]) -> int:
    return sum(tokens(page.speaker + page.text) for page in pages)


def _with_image(message: AnyMessage, file: Attachment, is_seen: bool) -> Any:
    line = f"the file {quoted(file.name)}: {'the image below' if is_seen else prompts.UNSEEN_IMAGE}"
    named = prompts.FILES.format(some="", lines=line)
    if not is_seen:
        return with_text(message, named)
    content, image = message.content, {"type": "image_url", "image_url": {"url": file.image}}
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return with_text(message.model_copy(update={"content": [image, *blocks]}), named)
