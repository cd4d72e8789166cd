"""How much of a fact leaves the chats, beside a plain `store.delete`, and what that costs.

uv run benchmarks/forgetting.py
"""

import random
import statistics
from collections import Counter, defaultdict
from functools import partial

from langgraph.store.memory import InMemoryStore

from common import DATA, scratch, seconds, share, table
from memory_tools import User
from memory_tools.testing import ScriptedModel

Case = dict[str, list[str]]


def cases() -> list[Case]:
    found = []
    for block in (DATA / "forgetting.txt").read_text("utf-8").split("\n\n")[1:]:
        case: Case = defaultdict(list)
        for line in block.splitlines():
            label, _, text = line.partition(" ")
            case[label].append(text)
        found.append(case)
    return found


def prepare(user: User, case: Case) -> tuple[str, str]:
    """Store a case's facts and a chat of its sentences, shuffled, two to a message."""
    for fact in case["stays:"]:
        user.memories.save(fact)
    lines = case["+"] + case["~"] + case["-"]
    random.Random(0).shuffle(lines)
    chat = [("user", "Hello.")]
    for at in range(0, len(lines), 2):
        chat.append(("assistant" if at % 4 == 0 else "user", " ".join(lines[at : at + 2])))
    return user.memories.save(case["fact:"][0]).id, user.threads.add(chat).id


def score(counts: Counter[str], user: User, thread: str, case: Case, offered: set[str]) -> None:
    left = " ".join(message.text for message in user.threads.messages(thread))
    counts["missed"] += sum(line in left for line in case["+"])
    counts["removed"] += sum(line not in left for line in case["-"])
    counts["offered"] += sum(line in offered for line in case["~"])
    counts["noise"] += sum(line in offered and line in left for line in case["-"])


def accuracy() -> None:
    ours: Counter[str] = Counter()
    plain: Counter[str] = Counter()
    store = InMemoryStore()
    with scratch() as (assistant, _), scratch(store=store, checkpointer="memory") as (other, _):
        for number, case in enumerate(cases()):
            user = assistant.user(f"u{number}")
            memory, thread = prepare(user, case)
            plan = user.plan_forget([memory])
            user.forget(plan)
            score(ours, user, thread, case, {mention.text for mention in plan.mentions})
            cut = {mention.text for mention in plan.mentions if mention.ticked}
            for line in (set(case["+"]) - cut) | (set(case["-"]) & cut):
                print(f"{'Removed' if line in cut else 'Missed'}: {line}  ({case['fact:'][0]})")

            user = other.user(f"u{number}")
            memory, thread = prepare(user, case)
            store.delete(("users", user.id, "memories"), memory)
            score(plain, user, thread, case, set())
    total = {label: sum(len(case[label]) for case in cases()) for label in "+~-"}
    measures = [
        ("Mentions missed that share a distinctive word", "missed", "+"),
        ("Bystanders removed", "removed", "-"),
        ("Paraphrases offered", "offered", "~"),
        ("Bystanders offered, unticked", "noise", "-"),
    ]
    table(
        [f"{len(cases())} cases", "Remembrancer", "`store.delete`"],
        [(name, share(ours[k], total[of]), share(plain[k], total[of])) for name, k, of in measures],
    )


def prose(chooser: random.Random, characters: int) -> str:
    lines = [line for case in cases()[:16] for line in case["-"]]
    text = ""
    while len(text) < characters:
        text += chooser.choice(lines) + " "
    return text[:characters]


def speed() -> None:
    chooser = random.Random(0)
    places = {"Tromso": 1, "Gdansk": 20, "Utrecht": 200}
    with scratch() as (assistant, _):
        user = assistant.user("anna")
        for number in range(100):
            user.memories.save(f"Has read book number {number}")
        for number in range(200):
            chat = [(role, prose(chooser, 200)) for role in ["user", "assistant"] * 5]
            mentions = [f"I was in {place}." for place, chats in places.items() if number < chats]
            user.threads.add([*chat, ("user", " ".join(mentions))])
        rows = []
        for place, chats in places.items():
            memory = user.memories.save(f"Was born in {place}")
            rows.append((chats, f"{seconds(partial(user.forget, [memory.id])):.2f} s"))
    table(["Chats that mention it, of 200", "Planning and forgetting"], rows)


def storage() -> None:
    chooser, model, thread = random.Random(0), ScriptedModel(), None
    with scratch(model=model) as (assistant, home):
        user, sizes = assistant.user("anna"), []
        for number in range(30):
            user.memories.save(f"Has read book number {number}")
        for _ in range(300):
            model.script, model.requests = [prose(chooser, 175)], []
            thread = user.ask(prose(chooser, 175), thread).thread
            sizes.append(sum(path.stat().st_size for path in home.glob("*.sqlite*")) / 1e6)
    rows = [
        (turns, f"{statistics.mean(sizes[turns - 5 : turns]):.1f} MB") for turns in (100, 200, 300)
    ]
    table(
        ["Turns of 350 characters", "The data folder, still open"],
        [*rows, ("Peak", f"{max(sizes):.1f} MB")],
    )


if __name__ == "__main__":
    accuracy()
    speed()
    storage()
