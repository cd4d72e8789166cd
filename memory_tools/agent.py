"""The one `create_agent` call. It is the same for every model and every backend."""

from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ModelCallLimitMiddleware,
    ModelRetryMiddleware,
)
from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import BaseStore

from memory_tools import prompts
from memory_tools.confirmation import ConfirmForgetting
from memory_tools.context import Context
from memory_tools.middleware import (
    AddDate,
    AddMemories,
    AnnounceAttempt,
    ExplainFailure,
    FitHistory,
)
from memory_tools.models.failures import worth_retrying
from memory_tools.tools import forget_memory, recall_memories, save_memory

Agent = CompiledStateGraph[Any, Context, Any, Any]

MODEL_CALLS_PER_TURN = 8
MOST_MEMORY_TOKENS = 2_000


def build_agent(
    model: BaseChatModel,
    store: BaseStore | None,
    checkpointer: BaseCheckpointSaver[str] | None,
    context_tokens: int,
    *,
    remembers: bool = True,
    identify: AgentMiddleware[Any, Context] | None = None,
) -> Agent:
    """With `remembers` off, for a temporary chat, it has no memory tools and is given no facts.

    `identify`, for a server, sets the context itself in place of taking the caller's word.
    """
    window = min(context_tokens, (model.profile or {}).get("max_input_tokens") or context_tokens)
    memory_tokens = min(MOST_MEMORY_TOKENS, window // 6)
    middleware: list[AgentMiddleware[Any, Context]] = [  # outermost first
        *([identify] if identify else []),
        ModelCallLimitMiddleware(run_limit=MODEL_CALLS_PER_TURN, exit_behavior="error"),
        AddDate(),
        *([AddMemories(memory_tokens), ConfirmForgetting()] if remembers else []),
        FitHistory(budget=window // 2),
        ExplainFailure(),
        # By default this would hand back the error as if the assistant had said it.
        ModelRetryMiddleware(max_retries=2, retry_on=worth_retrying, on_failure="error"),
        AnnounceAttempt(),
    ]
    return create_agent(
        model,
        [save_memory, recall_memories, forget_memory] if remembers else [],
        system_prompt=prompts.SYSTEM if remembers else prompts.TEMPORARY,
        middleware=middleware,
        context_schema=None if identify else Context,
        store=store,
        checkpointer=checkpointer,
    )
