"""How much of a fact leaves the chats, what else goes with it, and what that costs.

uv run benchmarks/forgetting.py [unseen] [tuning] [secrets] [speed] [traces] [storage] [fit]

In the data, a sentence is a mention (+), a paraphrase (~) or a look-alike (-), said by the user (u)
or the assistant (a).
"""

import random
import statistics
import sys
from collections import Counter, defaultdict
from functools import partial

import numpy as np

from common import DATA, scratch, seconds, share, table
from memory_tools import load_settings
from memory_tools.base.credentials import credential_in, masked
from memory_tools.forgetting import matcher
from memory_tools.forgetting.language import terms
from memory_tools.forgetting.meaning import Meaning
from memory_tools.models.opening import open_embedder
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


def sentences(case: Case) -> list[tuple[str, str]]:
    return [(label, text) for label in list(case) if label[0] in "+~-" for text in case[label]]


def accuracy(name: str) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    with scratch() as (assistant, _):
        for number, case in enumerate(cases(name)):
            user = assistant.user(f"u{number}")
            for fact in case["stays:"]:
                user.memories.save(fact)
            lines = sentences(case)
            random.Random(number).shuffle(lines)
            roles = {"u": "user", "a": "assistant"}
            thread = user.threads.add((roles[label[1]], text) for label, text in lines).id
            plan = user.plan_forget([user.memories.save(case["fact:"][0]).id])
            user.forget(plan)
            left = [message.text for message in user.threads.messages(thread)]
            baseline = matcher.Matcher(case["fact:"][0])
            for label, text in lines:
                counts[label[0], "baseline"] += baseline.has_rare(terms(text))
                offered = any(mention.text in text for mention in plan.mentions)
                counts[
                    label[0], "cut" if text not in left else "offered" if offered else "left"
                ] += 1
    fates, rows = ("cut", "offered", "left"), []
    for label, kind in {"+": "Mentions", "~": "Paraphrases", "-": "Look-alikes"}.items():
        total = sum(counts[label, fate] for fate in fates)
        rows.append((kind, *(share(counts[label, fate], total) for fate in (*fates, "baseline"))))
    table([name, "Cut", "Offered unticked", "Neither", "Has a rare word of the fact"], rows)


def fit() -> None:
    """Print the matcher's weights: a logistic regression on the tuning cases."""
    meaning, rows = Meaning(open_embedder("local", load_settings())), []
    for case in cases("tuning"):
        judge = matcher.Matcher(case["fact:"][0])
        judge.tell_from(map(terms, case["stays:"]))
        read = meaning.of(judge.fact, [text for _, text in sentences(case)])
        for label, text in sentences(case):
            signs = judge.signs(text, terms(text), label[1] == "a")
            if label[0] != "~" and signs and not signs.get("about another memory"):
                before = judge.before_hits(terms(text))
                signs |= matcher.signs_of(read[text], label[1] == "a", before)
                rows.append((signs, label[0] == "+"))
    truth = np.array([is_mention for _, is_mention in rows], float)
    for names in (matcher.WITH_MEANING, matcher.WORDS_ONLY):
        signs = np.array([[row.get(name, 0) for name in names] for row, _ in rows], float)
        weights, damping = np.zeros(len(names)), 0.05
        for _ in range(30):  # Newton's method
            odds = 1 / (1 + np.exp(-signs @ weights))
            curvature = (signs.T * odds * (1 - odds)) @ signs + damping * np.eye(len(names))
            weights -= np.linalg.solve(curvature, signs.T @ (odds - truth) + damping * weights)
        print(dict(zip(names, weights.round(1).tolist(), strict=True)))


def secrets() -> None:
    rows = []
    for name in ("unseen", "tuning"):
        text = (DATA / f"secrets-{name}.tsv").read_text("utf-8")
        lines = [line.split("\t") for line in text.splitlines()]
        hidden = [value[0] not in masked(text) for kind, text, *value in lines if kind == "secret"]
        refused = [bool(credential_in(text)) for kind, text, *_ in lines if kind == "plain"]
        rows.append((name, share(sum(hidden), len(hidden)), share(sum(refused), len(refused))))
    table(["", "Secrets hidden", "Look-alikes refused"], rows)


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
    parts |= {"secrets": secrets, "speed": speed, "traces": traces, "storage": storage}
    for name in sys.argv[1:] or parts:
        (parts | {"fit": fit})[name]()
