"""How long a person waits for the first word, in two short chats with a pause before each message.

REMEMBRANCER_MODEL=local uv run benchmarks/first_word.py
"""

import time
from statistics import median

from common import scratch, table
from memory_tools import TextAdded, User

PAUSE = 10
KNOWN = ["Name is Anna", "Lives in Leeds", "Works as a nurse", "Has a dog called Rex", "Likes jazz"]
CHATS = [
    ["any idea for a quick dinner tonight?", "im allergic to prawns btw", "and a dessert?"],
    ["what should i pack for a weekend of hiking", "will i need a map?", "thanks, that helps"],
]


def wait_for(user: User, text: str, thread: str | None) -> tuple[float, str]:
    start, turn = time.perf_counter(), user.start(text, thread)
    next(event for event in turn.events() if isinstance(event, TextAdded))
    waited = time.perf_counter() - start
    turn.join()
    return waited, turn.thread


def main() -> None:
    rows = []
    with scratch(model=None) as (assistant, _):
        user = assistant.user("anna")
        for fact in KNOWN:
            user.memories.save(fact)
        wait_for(user, "Hello", None)
        for chat in CHATS:
            thread = None
            for text in chat:
                time.sleep(PAUSE)
                waited, thread = wait_for(user, text, thread)
                rows.append((text, waited))
    rows.append(("Median", median(waited for _, waited in rows)))
    table(["Message", "First word"], [(text, f"{waited:.1f} s") for text, waited in rows])


if __name__ == "__main__":
    main()
