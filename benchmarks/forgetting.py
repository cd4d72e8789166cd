"""How much of a fact leaves the chats, what else goes with it, and what that costs.

uv run benchmarks/forgetting.py [unseen] [tuning] [speed] [traces] [storage]

In the data, a sentence is a mention (+), a paraphrase (~) or a look-alike (-), said by the user (u)
or the assistant (a).
"""

import random
import statistics
import sys
from collections import Counter, defaultdict
from functools import partial

from common import DATA, scratch, seconds, share, table
from memory_tools.testing import ScriptedModel

Case = dict[str, list[str]]


def cases(name: str) -> list[Case]:
    found = []
    for block in (DATA / f"forgetting-{name}.txt").read_text("utf-8").strip().split("\n\n"):
        case: Case = defaultdict(list)
        for line in block.splitlines():
            label, _, text = line.partition(" ")
            case[label].append(text)
        found.append(case)
    return found


def accuracy(name: str) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    with scratch() as (assistant, _):
        for number, case in enumerate(cases(name)):
            user = assistant.user(f"u{number}")
            for fact in case["stays:"]:
                user.memories.save(fact)
            lines = [(label, text) for label in case if label[0] in "+~-" for text in case[label]]
            random.Random(number).shuffle(lines)
            roles = {"u": "user", "a": "assistant"}
            thread = user.threads.add((roles[label[1]], text) for label, text in lines).id
            plan = user.plan_forget([user.memories.save(case["fact:"][0]).id])
            user.forget(plan)
            left = [message.text for message in user.threads.messages(thread)]
            for label, text in lines:
                offered = any(mention.text in text for mention in plan.mentions)
                counts[
                    label[0], "cut" if text not in left else "offered" if offered else "left"
                ] += 1
    fates, rows = ("cut", "offered", "left"), []
    for label, kind in {"+": "Mentions", "~": "Paraphrases", "-": "Look-alikes"}.items():
        total = sum(counts[label, fate] for fate in fates)
        rows.append((kind, *(share(counts[label, fate], total) for fate in fates)))
    table([name, "Cut", "Offered unticked", "Neither"], rows)


def traces() -> None:
    chooser, words, found = random.Random(0), [], 0
    with scratch(embeddings="none") as (assistant, home):
        for number in range(1_200):
            user = assistant.user(f"u{chooser.randrange(200)}")
            word = "".join(chooser.choices("bcdfghjklmnpqrstvwxz", k=12))
            user.threads.add([("user", f"I own {word}. " + "More text. " * chooser.randrange(90))])
            words.append((user, word, user.memories.save(f"Owns {word}").id))
            if number >= 200:
                user, word, id = words.pop(chooser.randrange(len(words)))
                user.forget([id])
                found += any(word.encode() in path.read_bytes() for path in home.glob("*.sqlite*"))
    table(["Erasures", "Those that left a trace in a file"], [(1_000, found)])


def prose(chooser: random.Random, characters: int) -> str:
    lines = [line for case in cases("tuning")[:15] for line in case["-a"]]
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
    parts = {name: partial(accuracy, name) for name in ("unseen", "tuning")}
    parts |= {"speed": speed, "traces": traces, "storage": storage}
    for name in sys.argv[1:] or parts:
        parts[name]()
