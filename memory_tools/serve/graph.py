"""What langgraph.json and aegra.json name. The server supplies the store and checkpointer."""

from memory_tools.agent import build_agent
from memory_tools.models.chat import open_chat_model
from memory_tools.models.embedders import open_embedder
from memory_tools.serve.caller import CallersMemory
from memory_tools.settings import load_settings

_settings = load_settings()

graph = build_agent(
    open_chat_model(_settings), _settings, memory=CallersMemory, context_schema=None
)
embeddings = open_embedder("local", _settings)
