"""Reading path 1 of 4. The three memory tools, which work in any `create_agent` with a store.

`runtime` is filled in by LangChain and hidden from the model, so the model cannot choose whose
memories it reaches. Each tool returns text for the model and an artifact, of ids only, from
which the screen learns what really happened. A result's first line never quotes a fact: it is
the only line that a finished turn keeps.
"""

from contextlib import suppress
from typing import Any

from langchain.tools import ToolRuntime, tool

from memory_tools import prompts
from memory_tools.actions import Outcome, listed, try_to_remember
from memory_tools.base.errors import InputError, NotFoundError
from memory_tools.base.off_loop import also_async
from memory_tools.chats.messages import asks_off_record, turn_is_off_record
from memory_tools.chats.threads import Threads
from memory_tools.memories.memories import Memories
from memory_tools.models.responses import was_cut_short
from memory_tools.recalling import look_up
from memory_tools.run import reach, source_of


@also_async
@tool(response_format="content_and_artifact", parse_docstring=True)
def save_memory(
    fact: str,
    runtime: ToolRuntime[Any, Any],
    replaces: str | None = None,
    pinned: bool | None = None,
    expires: str | None = None,
) -> Outcome:
    """Remember one lasting fact about the user for later chats.

    Args:
        fact: One short statement that stands alone, such as "Works as a teacher".
        replaces: The id of a memory that this fact makes outdated.
        pinned: True for what matters in every reply, such as name, language or answer style.
        expires: For a fact that will stop being true, its last day as YYYY-MM-DD.
    """
    memories, messages = Memories(*reach(runtime)), runtime.state["messages"]
    if turn_is_off_record(messages):
        return "Nothing was saved: the user asked you not to remember this.", {}
    if messages and was_cut_short(messages[-1]):
        return "Nothing was saved: the call was cut short by the limit of tokens.", {}
    options = {"replaces": replaces, "pinned": pinned, "expires": expires}
    return try_to_remember(memories, source_of(messages), fact, **options)


@also_async
@tool(response_format="content_and_artifact", parse_docstring=True)
def recall_memories(
    runtime: ToolRuntime[Any, Any],
    query: str | None = None,
    topic: str | None = None,
    chat: str | None = None,
    message: str | None = None,
    page: int | None = None,
) -> Outcome:
    """Look up what is or was true of the user, and what was said in their chats.

    Args:
        query: What to look for. A time in it, such as "last week", "on Monday" or "our last chat",
            also lists the chats of that time. Leave it out for an overview of the memories.
        topic: Limits the overview to one of the topics that it shows.
        chat: The id of a chat to read whole, or "this" for the present one.
        message: With `chat`, the id of one message to read whole.
        page: Which page of a long result, from 1.
    """
    store, owner = reach(runtime)
    here = source_of(runtime.state["messages"])
    try:
        found = look_up(
            Memories(store, owner),
            Threads(store, owner),
            query,
            topic=topic,
            chat=chat,
            message=message,
            page=page,
            here=here.thread or here.message,  # with no thread, each turn is its own chat
            in_sight={said.id for said in runtime.state["messages"]},
        )
    except (InputError, NotFoundError) as error:
        return f"Nothing was recalled. {error}", {}
    chats = [*(line.id for line in found.chats), *(m.thread for m in found.messages)]
    others = [id for id in dict.fromkeys(chats) if id != here.thread]
    return found.for_model(), {"used": [m.id for m in found.memories], "chats": others}


@also_async
@tool(response_format="content_and_artifact", parse_docstring=True)
def forget_memory(fact: str, runtime: ToolRuntime[Any, Any]) -> Outcome:
    """Forget one memory. Use it only when the user asks you to forget something.

    Args:
        fact: The memory's id or exact text. Anything else deletes nothing by itself,
            except "this message", which keeps what the user is saying out of the memory.
    """
    if asks_off_record(fact):
        return prompts.OFF_RECORD, {"off_record": True}
    memories = Memories(*reach(runtime))
    with suppress(InputError):
        if memory := memories.find(fact):
            memories.delete([memory.id])
            return f"Forgot {memory.id}.", {"forgot": [memory.id]}
    return nothing_forgotten(memories, fact), {"forgot": []}


def nothing_forgotten(memories: Memories, fact: str) -> str:
    """What to tell a model that named no memory. Nothing is deleted for being merely similar."""
    try:
        candidates = memories.recall(fact, include_expired=True)
    except InputError as error:
        return f"Nothing was forgotten. {error}"
    hint = "If the user means one of these, call again with its id. If not, tell them:"
    return "Nothing was forgotten: no memory says exactly that." + listed(hint, candidates)
