"""A hand-written StateGraph with a memory. It needs only the slim install.

OPENAI_API_KEY=... uv run examples/own_graph.py
"""

from typing import Any

from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.runtime import Runtime
from langgraph.store.memory import InMemoryStore

from memory_tools import (
    Context,
    MemoryMiddleware,
    UserMemory,
    forget_memory,
    recall_memories,
    save_memory,
)

TOOLS = [save_memory, recall_memories, forget_memory]


def build(model: BaseChatModel) -> Any:
    def answer(state: MessagesState, runtime: Runtime[Context]) -> dict[str, Any]:
        asked = next(message for message in reversed(state["messages"]) if message.type == "human")
        system = UserMemory.of(runtime).prompt(asked.text)  # the rules, and what is remembered
        return {
            "messages": model.bind_tools(TOOLS).invoke([("system", system), *state["messages"]])
        }

    graph = StateGraph(MessagesState, context_schema=Context)
    graph.add_node("answer", answer).add_node("tools", ToolNode(TOOLS))
    graph.add_edge(START, "answer").add_edge("tools", "answer")
    graph.add_conditional_edges("answer", tools_condition)
    return graph.compile(store=InMemoryStore(), checkpointer=InMemorySaver())


def main(model: BaseChatModel) -> Any:
    graph, anna = build(model), Context("anna")
    for chat, text in enumerate(["I live in Kazan.", "Which city do I live in?"]):
        config = {"configurable": {"thread_id": f"chat {chat}"}}
        print(graph.invoke({"messages": text}, config, context=anna)["messages"][-1].text)
    print(f"Erased {MemoryMiddleware.erase_user(graph, anna)}.")
    return graph


if __name__ == "__main__":
    main(init_chat_model("openai:gpt-6-luna"))
