"""An agent with its own tool, prompt and context class, which gains a memory by one line.

OPENAI_API_KEY=... uv run examples/travel_agent.py
"""

from dataclasses import dataclass
from typing import Any

from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from memory_tools import MemoryMiddleware


@dataclass
class Traveller:
    user_id: str
    currency: str = "EUR"


@tool
def find_train(to: str, runtime: ToolRuntime[Traveller]) -> str:
    """The next train to a city."""
    return f"The 09:15 to {to} costs 40 {runtime.context.currency}."


def build(model: str | BaseChatModel) -> Any:
    return create_agent(
        model,
        [find_train],
        system_prompt="You book trains.",
        middleware=[MemoryMiddleware(instructions="Save seat preferences.")],  # the one line
        context_schema=Traveller,
        store=InMemoryStore(),  # give it an index to search by meaning as well as by keyword
        checkpointer=InMemorySaver(),
    )


def main() -> None:
    agent, anna = build("openai:gpt-6-luna"), Traveller("anna")
    for chat, text in enumerate(["I like a window seat.", "A train to Lyon?", "Forget my seat."]):
        config = {"configurable": {"thread_id": f"chat {chat}"}}
        state = agent.invoke({"messages": text}, config, context=anna)
        if questions := state.get("__interrupt__"):
            answers = {
                q.id: {"approve": input(f"Forget “{q.value['fact']}”? [y/N] ") == "y"}
                for q in questions
            }
            state = agent.invoke(Command(resume=answers), config, context=anna)
            MemoryMiddleware.clear_checkpoints(agent, anna)
        print(state["messages"][-1].text)


if __name__ == "__main__":
    main()
