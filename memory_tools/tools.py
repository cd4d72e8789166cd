"""Reading path 1 of 4. The three memory tools. `MemoryMiddleware` (file 2) brings them along:

    create_agent(model, middleware=[MemoryMiddleware()], store=store, checkpointer=saver)

LangChain fills in `runtime` and hides it from the model, so the model cannot choose whose memories
it reaches. `UserMemory.of(runtime)` is the part of `runtime.store` that belongs to the user in
`runtime.context`. It holds their `.memories` (file 4), their chats and their preferences.

Each tool returns text for the model, and an artifact of ids from which the screen learns what
really happened. After a turn only the text's first line is kept, so that line never quotes a fact.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from langchain.tools import ToolRuntime, tool
from langchain_core.messages import AnyMessage
from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt

from memory_tools import prompts
from memory_tools.base.credentials import refuse_credentials
from memory_tools.base.errors import BusyError, InputError, NotFoundError, SecretError, UncleanError
from memory_tools.base.limits import meant, meant_ids
from memory_tools.base.off_loop import also_async
from memory_tools.chats.endings import was_cut_short
from memory_tools.chats.message import asks_off_record
from memory_tools.chats.state import fields_of
from memory_tools.chats.window import text_of, turn_is_off_record
from memory_tools.forgetting.plan import ForgetPlan
from memory_tools.host import OFF_RECORD
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import Memory, Source, acceptable, expiry, has_passed
from memory_tools.user_memory import UserMemory

Outcome = tuple[str, dict[str, Any]]
"""Text for the model, and an artifact for the screen."""

PAUSES, TRUSTED = "memory_pauses", "memory_trusted_tools"
"""`MemoryMiddleware` adds these keys to the state that the tools see."""


@also_async
@tool(response_format="content_and_artifact", parse_docstring=True)
def save_memory(
    fact: str,
    runtime: ToolRuntime[Any, Any],
    replaces: list[str] | str | None = None,
    pinned: bool | None = None,
    expires: str | None = None,
    ended: bool | None = None,
) -> Outcome:
    """Remember one lasting fact about the user for later chats, or that one has ended.

    Args:
        fact: One short statement that stands alone, such as "Works as a teacher".
        replaces: The ids of the memories that this fact makes outdated.
        pinned: True for what matters in every reply, such as name, language or answer style.
        expires: For a fact that will stop being true, its last day as YYYY-MM-DD.
        ended: True if the memories in `replaces`, or else the one whose id is `fact`, are no
            longer true and nothing takes their place. They are kept as past.
    """
    memory = UserMemory.of(runtime)
    messages = memory.messages_in(runtime.state)
    if turn_is_off_record(messages) or fields_of(runtime.state).get(OFF_RECORD):
        return "Nothing was saved: the user asked you not to remember this.", {}
    if messages and was_cut_short(messages[-1]):
        return "Nothing was saved: the call was cut short.", {}
    going = memory.memories.get_many(meant_ids(replaces) or meant_ids(fact if ended else None))
    sources = memory.sources_of(messages, fields_of(runtime.state).get(TRUSTED, ()))
    if not sources.allow(None if ended else fact, [old.fact for old in going]):
        return prompts.NOT_THEIRS, {"offered": True}  # or one poisoned page steers every chat
    options = {"replaces": replaces, "pinned": pinned, "expires": expires, "ended": ended}
    return try_to_remember(memory, messages, fact, **options)


class PausedError(InputError):
    """The user has turned saving off."""


class Saved(NamedTuple):
    memory: Memory
    already_known: bool
    neighbours: list[Memory]
    """The closest other memories, one of which it may have made outdated."""
    before: Memory | None
    ended: list[Memory]


def remember(
    memories: Memories,
    fact: str,
    source: Source,
    *,
    replaces: list[str] | str | None = None,
    pinned: bool | None = None,
    expires: str | None = None,
    ended: bool | None = None,
) -> Saved:
    """Check the arguments that a model gave, and save its fact. `source` is where it was said.

    `old` are the memories that it replaces, and `twin` is one that already has its words. Either
    those just end, or the fact is saved, as a new memory or over the first of the old.
    """
    if not memories.preferences.get().saving:
        raise PausedError("Saving is paused. Turn it on again on the Memories page.")
    old = [memories.get(id) for id in meant_ids(replaces)]  # models write "null" for None
    last_day = expiry(meant(expires))
    twin = memories.find(fact) if old or ended or has_passed(last_day) else None
    if ended or (has_passed(last_day) and (old or twin)):
        going = old or [*filter(None, [twin])]
        if not going or not (ended or twin in going):
            raise InputError(
                "No memory says that. To end one, pass its id as `fact`, with `ended`. To save "
                "what holds now, leave out `ended`, and `expires` if that last day has passed."
            )
        gone = _end(memories, going, source)
        copies = memories.best_of(memories.index.searchable(), going[0].fact, limit=5)
        return Saved((gone or going)[0], not gone, copies, going[0], gone)
    if twin and twin.id == fact.strip("[] "):
        raise InputError("That is an id, not a fact. To end that memory, pass `ended` too.")
    fact = acceptable(fact)  # this refuses a password, a key or a card number
    # The first of the old takes the new wording, unless another just has. The others end.
    first = old[0].id if old and not (twin and twin.source == source and twin.history) else None
    with memories.embedded_once(fact):
        after, before = memories.upsert(fact, source, first, pinned, last_day)
        gone = _end(memories, [m for m in old if m.id not in (first, after.id)], source)
        query = " ".join([fact, *(memory.fact for memory in old[:1])])
        best = memories.best_of(memories.index.searchable(), query, 6)
    near = [memory for memory in best if memory.id != after.id]
    return Saved(after, after == before and not gone, near[:5], before, gone)


def _end(memories: Memories, going: list[Memory], source: Source) -> list[Memory]:
    """Those of them that had not ended yet."""
    now = {m.id: memories.end(m.id, source=source) for m in going}
    return [now[id] for id in dict.fromkeys(m.id for m in going if not m.expired)]


@also_async
@tool(response_format="content_and_artifact", parse_docstring=True)
def recall_memories(
    runtime: ToolRuntime[Any, Any],
    query: str | None = None,
    topic: str | None = None,
    chat: str | None = None,
    message: str | None = None,
    page: int | None = None,
    since: str | None = None,
    until: str | None = None,
) -> Outcome:
    """Look up what is or was true of the user, and what was said in their chats.

    Args:
        query: What to look for. A time in it, such as "last week", "on Monday" or "our last chat",
            also lists the chats of that time. Leave it out for an overview of the memories.
        topic: Limits the overview to one of the topics that it shows.
        chat: The id of a chat to read whole, or "this" for the present one.
        message: With `chat`, the id of one message to read whole.
        page: Which page of a long result, from 1.
        since: Limits the chats to those from this day on, as YYYY-MM-DD, and lists them.
        until: The same, for the last day.
    """
    memory = UserMemory.of(runtime)
    messages = memory.messages_in(runtime.state)
    where = {"topic": topic, "chat": chat, "message": message, "since": since, "until": until}
    try:
        # For a query, this is `memories.recall(query)` and a search of the user's chats.
        found = memory.look_up(messages, query, page=page, **where)
    except (InputError, NotFoundError) as error:
        return f"Nothing was recalled. {error}", {}
    others = [id for id in found.threads if id != memory.thread]
    outcome = {"used": [m.id for m in found.memories], "chats": others}
    pages = [message.id for message in found.messages if message.place]
    return found.for_model(), outcome | ({"pages": pages} if pages else {})


@also_async
@tool(response_format="content_and_artifact", parse_docstring=True)
def forget_memory(fact: str, runtime: ToolRuntime[Any, Any]) -> Outcome:
    """Forget one memory. Use it only when the user asks you to forget something.

    Args:
        fact: The memory's id or exact text. Anything else deletes nothing by itself,
            except "this message", which keeps what the user is saying out of the memory.
    """
    memory = UserMemory.of(runtime)
    messages = memory.messages_in(runtime.state)
    if asks_off_record(fact):  # "don't remember this": other chats will not see it
        memory.chat_of(messages).go_off_record()
        return prompts.OFF_RECORD, {"off_record": True}
    if PAUSES not in fields_of(runtime.state):  # the tool is used on its own, with no middleware
        return _delete_without_asking(memory.memories, fact)

    # It names a memory by its exact id or text. Anything else is taken for a subject to look for.
    question = memory.question_about(fact, str(runtime.tool_call_id), messages)
    if question.is_settled:  # it was forgotten elsewhere while this call waited
        return prompts.FORGOTTEN_ALREADY, {}
    if not question.found_anything:
        return _nothing_forgotten(memory.memories, fact)

    try:  # The run stops here. After `Command(resume=True)` the tool starts again, and gets True.
        answer = interrupt(question.for_the_user())
    except GraphInterrupt as pause:  # that is how it stops
        runtime.state[PAUSES].append(pause)
        raise
    if isinstance(answer, ForgetPlan):  # the user has seen the plan, and may have changed it
        plan = answer
    elif _is_a_yes(answer):
        # A plan lists the memories, and each sentence of any chat that gives them away. Code finds
        # those by their words and their embeddings. No chat model is asked.
        plan = memory.plan_forget(question.ids, about=question.subject)
    else:
        return prompts.DECLINED, {"declined": True, "forgot": []}

    try:  # this calls `memories.delete`, and puts [forgotten] in place of those sentences
        return prompts.FORGOTTEN, memory.forget(plan).as_outcome()
    except BusyError as error:  # another reply is being written, and might repeat the fact
        return str(error), {"forgot": [], "refused": str(error)}
    except UncleanError as error:  # it is deleted, and the database's files will be cleared later
        return str(error), {"forgot": sorted(plan.ids), "refused": str(error)}


def _is_a_yes(answer: object) -> bool:
    """Servers take a bare False for "no answer", so the answer may also come wrapped."""
    return (answer.get("approve") if isinstance(answer, dict) else answer) is True


def _delete_without_asking(memories: Memories, fact: str) -> Outcome:
    """With no middleware there are no recorded chats, and there may be no way to pause."""
    with suppress(InputError):
        if found := memories.find(fact):
            memories.delete([found.id])
            return f"Forgot {found.id}.", {"forgot": [found.id]}
    return _nothing_forgotten(memories, fact)


def _nothing_forgotten(memories: Memories, fact: str) -> Outcome:
    """Nothing is deleted for being merely similar. The model may try again with an id."""
    try:
        candidates = memories.recall(fact, include_expired=True)
    except InputError as error:
        return f"Nothing was forgotten. {error}", {"forgot": []}
    hint = "If the user means one of these, call again with its id. If not, tell them:"
    text = "Nothing was forgotten: no memory says exactly that." + _listed(hint, candidates)
    return text, {"forgot": []}


def try_to_remember(
    memory: UserMemory, messages: Sequence[AnyMessage], fact: str, **options: Any
) -> Outcome:
    """`remember`, with whatever came of it put as a tool's result."""
    try:
        refuse_credentials(fact, said=map(text_of, messages))  # even without its label
        options["replaces"] = _changeable(memory, fact, options)
        saved = remember(memory.memories, fact, memory.source_of(messages), **options)
    except (SecretError, PausedError) as error:
        return f"Nothing was saved. {error}", {"refused": str(error)}
    except (InputError, NotFoundError) as error:
        return f"Nothing was saved. {error}", {}
    id, ended = saved.memory.id, [memory.id for memory in saved.ended]
    if saved.already_known:
        return f"Already known as {id}{', and past' * saved.memory.expired}.", {"known": id}
    done, artifact = [], dict[str, Any]()
    if id not in ended:
        done, artifact = [f"Saved as {id}."], {"saved": id}
        if before := saved.before:
            artifact["was"] = [before.pinned, before.expires and str(before.expires)]
            artifact |= {"reworded": True} if before.history != saved.memory.history else {}
    if ended:
        done, artifact = [*done, f"Ended {', '.join(ended)}."], artifact | {"ended": ended}
    hint = "If any of these is outdated too, make the same call with their ids as `replaces`:"
    return " ".join(done) + _listed(hint, saved.neighbours), artifact


def _changeable(memory: UserMemory, fact: str, options: dict[str, Any]) -> list[str]:
    """A chat changes only its own project's memories. Beside any other, the new one is newer."""
    ids = meant_ids(options.get("replaces"))
    named = ids or meant_ids(fact if options.get("ended") else None)
    beyond = {m.id for others in memory.also_reads for m in others.get_many(named)}
    beyond -= {m.id for m in memory.memories.get_many(beyond)}
    if beyond and options.get("ended"):
        raise InputError("That memory is not this chat's to end. Save what holds now in its place.")
    return [id for id in ids if id not in beyond]


def _listed(heading: str, memories: Sequence[Memory]) -> str:
    return "\n".join(["", heading, *(m.for_model() for m in memories)]) if memories else ""
