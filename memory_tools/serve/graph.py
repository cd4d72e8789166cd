"""What langgraph.json and aegra.json name. The server supplies the store and checkpointer."""

from memory_tools.agent import build_agent
from memory_tools.models.opening import open_chat_model, open_embedder, warn_of_unused_variables
from memory_tools.serve.caller import CallersMemory, settings

settings.refuse_from_files("LANGGRAPH_STRICT_MSGPACK", "the server's checkpointer")
warn_of_unused_variables(settings)

graph = build_agent(open_chat_model(settings), settings, memory=CallersMemory, context_schema=None)
embeddings = open_embedder("local", settings)
