"""What langgraph.json and aegra.json name. The server supplies the store and checkpointer."""

from memory_tools.agent import build_agent
from memory_tools.models.calls import around_each_call
from memory_tools.models.opening import (
    open_chat_model,
    open_embedder,
    runs_here,
    warn_of_unused_variables,
)
from memory_tools.noticing.questions import is_embedded
from memory_tools.serve.caller import CallersMemory, settings

settings.refuse_from_files("LANGGRAPH_STRICT_MSGPACK", "the server's checkpointer")
warn_of_unused_variables(settings)

_model = open_chat_model(settings)

graph = build_agent(
    _model,
    context_tokens=settings.context_tokens,
    notice=settings.notice or is_embedded(_model),
    passages=runs_here(settings) or "if_chosen",
    middleware=[CallersMemory()],
    innermost=around_each_call(_model, None),
    context_schema=None,
)
embeddings = open_embedder("local", settings)
