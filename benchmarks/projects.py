"""A turn of a person with 50 projects, beside that of a person with none. They take turns.

uv run benchmarks/projects.py
"""

import time
from statistics import median

from langchain_core.embeddings import DeterministicFakeEmbedding

from common import facts, remember, scratch, seconds, table

if __name__ == "__main__":
    with scratch(embeddings=DeterministicFakeEmbedding(size=384)) as (assistant, _):
        none, many = assistant.user("none"), assistant.user("many")
        for user in (none, many, *(many.project(f"Project {n}") for n in range(50))):
            remember(user, (item.text for item in facts(0, 20)))
            user.threads.add([("user", "Hello")])
        who = {
            "No projects": lambda: none,
            "50 projects, outside them": lambda: many,
            "50 projects, within one": lambda: many.project("Project 7"),
        }
        times = {name: list[float]() for name in who}
        for _ in range(40):
            for name, user in who.items():
                turn = seconds(
                    lambda user=user: user().start("A message").join(), time.process_time
                )
                times[name].append(1000 * turn)
    base = median(times["No projects"])
    table(
        ["", "CPU time", "Ratio"],
        ((n, f"{median(t):.1f} ms", f"{median(t) / base:.2f}") for n, t in times.items()),
    )
