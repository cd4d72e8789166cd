"""Reading path 3 of 4. Our assistant is one `create_agent` call, for every model and backend."""

from collections.abc import Sequence
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ModelCallLimitMiddleware,
    dynamic_prompt,
)
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import IndexConfig

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.chats.window import recent
from memory_tools.context import Context
from memory_tools.middleware import MemoryMiddleware
from memory_tools.models.calls import BeforeEachCall, ExplainFailure, OneAttempt, Request, Retry
from memory_tools.models.providers import Connection
from memory_tools.models.questions import is_embedded
from memory_tools.settings import Settings

Agent = CompiledStateGraph[Any, Any, Any, Any]

_MODEL_CALLS_PER_TURN = 8
_MOST_MEMORY_TOKENS = 2_000


def index_config(embedder: Embeddings | None) -> IndexConfig | None:
    """A store that is opened with this embeds each record's `fact`, and can search by meaning."""
    return {"embed": embedder, "fields": ["fact"]} if embedder else None


def build_agent(
    model: BaseChatModel,
    settings: Settings,
    *,
    memory: type[MemoryMiddleware] | None = MemoryMiddleware,
    tools: Sequence[Any] = (),
    instructions: str | None = None,
    middleware: Sequence[AgentMiddleware[Any, Any]] = (),
    context_schema: type | None = Context,
    connection: Connection | None = None,
) -> Agent:
    """With no `memory`, it is a temporary chat. Whoever runs it adds the store and checkpointer."""
    window = settings.context_tokens
    window = min(window, (model.profile or {}).get("max_input_tokens") or window)
    memory_tokens = min(_MOST_MEMORY_TOKENS, window // 6)
    notice = settings.notice or is_embedded(model)
    prompt = [prompts.ASSISTANT, instructions, None if memory else prompts.TEMPORARY]

    if not memory:
        middleware = [part for part in middleware if not isinstance(part, MemoryMiddleware)]

    def fit_history(request: Request) -> Request:
        return request.override(messages=recent(request.messages, tokens=window // 2))

    stack: list[AgentMiddleware[Any, Any]] = [  # outermost first
        ModelCallLimitMiddleware(run_limit=_MODEL_CALLS_PER_TURN, exit_behavior="error"),
        BeforeEachCall(fit_history),
        memory(memory_tokens=memory_tokens, notice=notice) if memory else _add_date,
        *middleware,
        ExplainFailure(connection),
        Retry(),
        OneAttempt(),
    ]
    # An agent takes one middleware of each name. If yours has the name of ours, it wins.
    by_name = {part.name: part for part in stack} | {part.name: part for part in middleware}
    return create_agent(
        model,
        tools,
        system_prompt="\n\n".join(filter(None, prompt)),
        middleware=list(by_name.values()),
        context_schema=context_schema,
    )


@dynamic_prompt
def _add_date(request: Request) -> str:
    return f"{request.system_prompt}\n\n{prompts.TODAY.format(today=clock.today())}"
