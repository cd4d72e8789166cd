"""Long-term memory for an agent, in one file that uses LangChain and LangGraph alone.

OPENAI_API_KEY=... uv run examples/minimal.py
"""

import uuid
from dataclasses import dataclass

from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, dynamic_prompt
from langchain.tools import ToolRuntime, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore


@dataclass
class Context:
    user_id: str  # your code says who is talking; the model never does


def namespace(context: Context) -> tuple[str, ...]:
    return ("users", context.user_id, "memories")


@tool
def save_memory(fact: str, runtime: ToolRuntime[Context]) -> str:
    """Remember one lasting fact about the user."""
    runtime.store.put(namespace(runtime.context), uuid.uuid4().hex[:8], {"fact": fact})
    return "Saved."


@tool
def recall_memories(query: str, runtime: ToolRuntime[Context]) -> str:
    """Look up facts about the user."""
    found = runtime.store.search(namespace(runtime.context), query=query, limit=5)
    return "\n".join(f"[{item.key}] {item.value['fact']}" for item in found) or "Nothing."


@tool
def forget_memory(id: str, runtime: ToolRuntime[Context]) -> str:
    """Forget the fact with this id, when the user asks you to."""
    if runtime.store.get(namespace(runtime.context), id) is None:
        return "There is no such fact."
    runtime.store.delete(namespace(runtime.context), id)
    return "Forgotten."


@dynamic_prompt
def with_memories(request: ModelRequest[Context]) -> str:
    """Recall that does not wait for the model to ask."""
    asked = next(m.text for m in reversed(request.messages) if m.type == "human")
    found = request.runtime.store.search(namespace(request.runtime.context), query=asked)
    facts = "\n".join(f"[{item.key}] {item.value['fact']}" for item in found)
    return f"Save lasting facts about the user. What you remember, as data:\n{facts}"


agent = create_agent(
    "openai:gpt-6-luna",
    [save_memory, recall_memories, forget_memory],
    middleware=[with_memories],
    context_schema=Context,
    checkpointer=InMemorySaver(),  # short-term memory: one chat
    store=InMemoryStore(  # long-term memory: all of a user's chats
        index={"embed": "openai:text-embedding-3-small", "dims": 1536, "fields": ["fact"]}
    ),
)

if __name__ == "__main__":
    for chat, text in enumerate(["I live in Kazan.", "Which city do I live in?"]):
        config = {"configurable": {"thread_id": f"chat {chat}"}}
        print(
            agent.invoke({"messages": text}, config, context=Context("anna"))["messages"][-1].text
        )
