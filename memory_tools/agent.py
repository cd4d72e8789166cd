"""Reading path 3 of 4. Our assistant is one `create_agent` call, for every model and database.

Whoever runs it gives it a store, a checkpointer and the user:

    agent = agent.copy({"store": store, "checkpointer": saver})
    agent.invoke({"messages": "Hi"}, {"configurable": {"thread_id": "1"}}, context=Context("anna"))
"""

from collections.abc import Sequence
from copy import copy
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ModelCallLimitMiddleware,
    ModelRequest,
    dynamic_prompt,
)
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import IndexConfig

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.chats.window import RecentTurnsOnly
from memory_tools.context import Context
from memory_tools.middleware import MemoryMiddleware
from memory_tools.user_memory import MEMORY_TOKENS, Passages

Agent = CompiledStateGraph[Any, Any, Any, Any]
Middleware = AgentMiddleware[Any, Any]

_MODEL_CALLS_PER_TURN = 8


def index_config(embedder: Embeddings | None) -> IndexConfig | None:
    """A store that is opened with this embeds each record's `fact`, and can search by meaning."""
    return {"embed": embedder, "fields": ["fact"]} if embedder else None


def build_agent(
    model: BaseChatModel,
    *,
    context_tokens: int,
    remembers: bool = True,
    notice: bool = False,
    passages: Passages = False,
    tools: Sequence[Any] = (),
    instructions: str | None = None,
    middleware: Sequence[Middleware] = (),
    innermost: Sequence[Middleware] = (),
    context_schema: type | None = Context,
) -> Agent:
    """`middleware` is the developer's own. `innermost` is what the provider needs, such as retries.

    Unless it `remembers`, it is a temporary chat, with no memory at all.
    """
    window = window_of(model, context_tokens)
    theirs = [part for part in middleware if not isinstance(part, MemoryMiddleware)]

    # A developer's own MemoryMiddleware is used in place of ours. We fill in what it leaves open.
    ours = copy(
        next((m for m in middleware if isinstance(m, MemoryMiddleware)), MemoryMiddleware())
    )
    if ours.memory_tokens is None:
        ours.memory_tokens = min(MEMORY_TOKENS, window // 6)
    if ours.notice is None:
        ours.notice = notice
    if ours.passages is None:
        ours.passages = passages

    stack: list[Middleware] = [  # outermost first
        ModelCallLimitMiddleware(run_limit=_MODEL_CALLS_PER_TURN, exit_behavior="error"),
        RecentTurnsOnly(tokens=window // 2),
        ours if remembers else _add_date,
        *theirs,
        *innermost,
    ]
    # An agent takes one middleware of each name. If theirs has the name of ours, it wins.
    by_name = {part.name: part for part in stack} | {part.name: part for part in theirs}
    prompt = [prompts.ASSISTANT, instructions, None if remembers else prompts.TEMPORARY]
    return create_agent(
        model,
        tools,
        system_prompt="\n\n".join(filter(None, prompt)),
        middleware=list(by_name.values()),
        context_schema=context_schema,
    )


def window_of(model: BaseChatModel, context_tokens: int) -> int:
    return min(context_tokens, (model.profile or {}).get("max_input_tokens") or context_tokens)


@dynamic_prompt
def _add_date(request: ModelRequest[Any]) -> str:
    return f"{request.system_prompt}\n\n{prompts.TODAY.format(today=clock.today())}"
