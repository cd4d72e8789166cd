"""A plain turn in a host's agent, beside a bare one. It runs on the slim install alone.

python benchmarks/host_cost.py
"""

import subprocess
import sys
import time
from statistics import median
from typing import Any

from langchain.agents import create_agent
from langchain_core.embeddings import DeterministicFakeEmbedding
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from memory_tools import Context, MemoryMiddleware, UserMemory
from memory_tools.testing import ScriptedModel

BARE = "from langchain.agents import create_agent"


class Counting(InMemoryStore):
    calls = 0

    def batch(self, ops: Any) -> Any:
        self.calls += 1
        return super().batch(ops)


def turns(middleware: list[Any], facts: int) -> str:
    """Of 30 turns, ten to a thread."""
    store = Counting(index={"embed": DeterministicFakeEmbedding(size=384), "dims": 384})
    storage = {"store": store, "checkpointer": InMemorySaver()}
    agent, anna = create_agent(ScriptedModel(), middleware=middleware, **storage), Context("anna")
    for number in range(facts):
        UserMemory(store, anna).memories.save(f"Owns book number {number}")
    calls, times = [], []
    for number in range(30):
        config = {"configurable": {"thread_id": str(number // 10)}}
        store.calls, start = 0, time.process_time()
        agent.invoke({"messages": f"A message, number {number}"}, config, context=anna)
        calls.append(store.calls)
        times.append(1000 * (time.process_time() - start))
    return f"{median(calls):.0f} store calls ({max(calls)} at most), {median(times):.1f} ms of CPU"


def importing(code: str) -> str:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", code], check=True)
        times.append(time.perf_counter() - start)
    return f"{median(times):.2f} s"


if __name__ == "__main__":
    print("Importing, bare:", importing(BARE))
    print("Importing, with ours:", importing(f"{BARE}; from memory_tools import MemoryMiddleware"))
    print("A bare turn:", turns([], 0))
    for facts in (20, 1_000):
        print(f"With {facts:,} facts:", turns([MemoryMiddleware()], facts))
