"""Evidence recall@10: the mean share of a question's evidence messages in the top ten.

uv run --group benchmarks benchmarks/recall.py locomo|beam DATA FIRST LAST

FIRST and LAST are numbers of conversations, from 1.
"""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

import beam
import locomo
from common import share, table
from contenders import Contender, KeywordsOnly, Ours, contenders
from locomo import Conversation, Item

Scores = defaultdict[str, list[float]]


def recall(contender: Contender, conversation: Conversation, chat: bool, scores: Scores) -> None:
    items = _messages(conversation) if chat else conversation.facts
    user = "chats" if chat else "facts"
    contender.add(user, items, chat)
    turns_of: dict[str, set[str]] = defaultdict(set)
    for item in items:
        turns_of[item.text.strip()] |= item.turns
    replies = {turn for item in items if item.role == "assistant" for turn in item.turns}
    for question, evidence, _ in conversation.questions:
        texts = contender.search(user, question, chat)
        found = {turn for text in texts for turn in turns_of[text.strip()]}
        scores[user.capitalize()].append(len(found & evidence) / len(evidence))
        if chat:
            scores["Evidence in replies"] += (turn in found for turn in evidence & replies)


def unasked(ours: Ours, conversation: Conversation) -> list[bool]:
    """For each question on a preference or an instruction: is evidence of it in the prompt?"""
    user, found = ours.assistant.user("chats"), []
    user.preferences.update(passages=True)
    for question, evidence, kind in conversation.questions:
        if kind.startswith(("preference", "instruction")):
            reply = user.ask(question)
            wanted = [item.text for item in _messages(conversation) if item.turns & evidence]
            found.append(any(p.text in text for p in reply.passages for text in wanted))
            user.threads.delete(reply.thread)
    return found


def _messages(conversation: Conversation) -> list[Item]:
    return [message for session in conversation.sessions for message in session]


def main(name: str, data: str, first: str, last: str) -> None:
    read = {"locomo": locomo.read, "beam": beam.read}[name]
    scores, in_prompt = defaultdict[str, Scores](lambda: Scores(list)), []
    for conversation in read(Path(data))[int(first) - 1 : int(last)]:
        with contenders() as (ours, vectors, mem0, _):
            for contender in (ours, mem0, vectors, KeywordsOnly()):
                for chat in (True, False) if conversation.facts else (True,):
                    recall(contender, conversation, chat, scores[contender.name])
            in_prompt += unasked(ours, conversation)
    rows = [(who, *(f"{100 * mean(s):.1f}" for s in its.values())) for who, its in scores.items()]
    table([f"{len(scores[Ours.name]['Chats'])} questions", *scores[Ours.name]], rows)
    if in_prompt:
        print(f"\nIn the prompt with no tool call: {share(sum(in_prompt), len(in_prompt))}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 5 else sys.exit(__doc__)
