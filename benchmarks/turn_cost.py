"""What a turn that saves a fact costs on PostgreSQL, beside a bare agent that does the same.

SERVERS_BIN=… uv run --extra postgres benchmarks/turn_cost.py
"""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.embeddings import Embeddings
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.postgres import PostgresStore

from common import remember, table
from load import Synthetic, save_what_was_said
from memory_tools import Assistant, load_settings
from memory_tools.models.local import minilm
from memory_tools.testing import ScriptedModel

sys.path.append(str(Path(__file__).parent.parent / "tests"))

FACTS, CHATS, TURNS = 200, 10, 5
Say = Callable[[str, Any], Any]
"""Given a text and the last turn's result, or None to start a chat."""


def model() -> ScriptedModel:
    return ScriptedModel(script=[save_what_was_said] * (2 * CHATS * TURNS))


def ours(url: str, embedder: Embeddings, opened: ExitStack) -> Say:
    assistant = opened.enter_context(Assistant.open(model=model(), store=url, embeddings=embedder))
    remember(anna := assistant.user("anna"), (f"Anna's fact number {n}" for n in range(FACTS)))

    def say(text: str, thread: str | None) -> str:
        turn = anna.start(text, thread)
        turn.join()  # with the embedding that follows the reply
        return turn.reply().thread

    return say


def bare(url: str, embedder: Embeddings, opened: ExitStack) -> Say:
    @tool
    def save_memory(fact: str, runtime: ToolRuntime) -> str:
        """Remember a fact."""
        runtime.store.put(("anna",), fact, {"fact": fact})
        return "Saved."

    index = {"embed": embedder, "dims": 384, "fields": ["fact"]}
    store = opened.enter_context(PostgresStore.from_conn_string(url, index=index))
    saver = opened.enter_context(PostgresSaver.from_conn_string(url))
    store.setup()
    saver.setup()
    agent = create_agent(model(), [save_memory], store=store, checkpointer=saver)

    def say(text: str, thread: str | None) -> str:
        agent.invoke({"messages": [text]}, {"configurable": {"thread_id": thread or text}})
        return thread or text

    return say


def main() -> None:
    from servers import Postgres

    rows = []
    embedders = {"Random vectors": Synthetic(), "MiniLM": minilm.load(load_settings().cache)}
    with Postgres() as server:
        for name, embedder in embedders.items():
            with ExitStack() as opened:
                both = [f(server.new_database(logged=True), embedder, opened) for f in (ours, bare)]
                costs: list[list[tuple[float, int]]] = [[], []]
                for chat in range(CHATS):  # by turns, so that a slow moment hits both
                    for say, cost in zip(both, costs, strict=True):
                        thread = None
                        for turn in range(TURNS):
                            before, start = server.statements(), time.process_time()
                            thread = say(f"Anna said {chat} and {turn}", thread)
                            cpu = time.process_time() - start
                            cost.append((1000 * cpu, server.statements() - before))
            cpus = [median(cpu for cpu, _ in cost) for cost in costs]
            counts = [max(count for _, count in cost[TURNS:]) for cost in costs]
            rows.append((name, *counts, *(f"{c:.0f} ms" for c in cpus), f"{cpus[0] / cpus[1]:.1f}"))
    table(["Embedder", "Our statements", "Bare", "Our CPU", "Bare", "Ratio"], rows)


if __name__ == "__main__":
    main()
