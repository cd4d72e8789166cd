"""How well the embedder files memories by topic, and whether the vital ones reach every prompt.

uv run benchmarks/topics.py tuning|unseen
"""

import random
import sys

from common import DATA, remember, scratch, share, table
from memory_tools.testing import ScriptedModel

# One person's vital facts, drawn from the file. Every note of any other topic goes with them.
PERSON = {"health": 6, "identity": 2, "home": 1, "family": 4, "style": 1}
PEOPLE = 5


def main(name: str) -> None:
    lines = (DATA / f"topics-{name}.tsv").read_text("utf-8").splitlines()
    labels = {note: topic for topic, note in (line.split("\t") for line in lines)}
    model, given = ScriptedModel(), {topic: [] for topic in PERSON}
    with scratch(model=model) as (assistant, _):
        remember(everyone := assistant.user("everyone"), labels)
        filed = {memory.fact: memory.topic for memory in everyone.memories.all()}
        for number in range(PEOPLE):
            vital = [
                note
                for topic, count in PERSON.items()
                for note in random.Random(number).sample(
                    [note for note in labels if labels[note] == topic], count
                )
            ]
            user = assistant.user(str(number))
            remember(user, vital + [note for note in labels if labels[note] not in PERSON])
            user.ask("Hello")
            for note in vital:
                given[labels[note]].append(note in model.requests[-1].messages[0].text)
    health = [topic == "health" for note, topic in filed.items() if labels[note] == "health"]
    rows = [
        ("Filed as labelled", share(sum(labels[n] == t for n, t in filed.items()), len(filed))),
        ("Health notes filed under health", share(sum(health), len(health))),
        *((f"In every prompt: {t}", share(sum(found), len(found))) for t, found in given.items()),
    ]
    table([f"{len(labels)} notes", name], rows)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
