"""What a message asks of the memory, worked out for a model that does not call the tools."""

import re
from collections.abc import Sequence

import numpy as np
from cachetools import cached
from langchain_core.language_models import BaseChatModel

from memory_tools import prompts
from memory_tools.base.words import stems, words
from memory_tools.forgetting.meaning import Meaning
from memory_tools.memories.memory import Memory
from memory_tools.memories.topics import Vectors, unit_vectors
from memory_tools.noticing.questions import ask
from memory_tools.store.embedder import Embedder
from memory_tools.user_memory import UserMemory

_LONGEST_REQUEST, _CANDIDATES, _MOST_WORDS = 300, 5, 100
_NEAR, _THE_SAME = 0.15, 0.45
_LIKE_A_REQUEST = 0.55
_REQUESTS = [
    "Forget that.",
    "Delete it from your memory.",
    "Don't save this.",
    "Don't remember this.",
    "Keep this between us.",
    "What do you know about me?",
    "List what you have saved.",
    "What did we talk about last time?",
    "What did you suggest yesterday?",
    "Where did I use to live before?",
]


def may_be_a_request(message: str, embedder: Embedder | None) -> bool:
    """Asking the model takes seconds. Our own embedder can rule most messages out at once."""
    said = message.split()
    if not (embedder and _is_ours(embedder)) or len(said) > _MOST_WORDS:
        return True
    parts = [" ".join(said[at : at + 3]) for at in range(0, len(said), 2)]
    likeness = unit_vectors(embedder, [message, *parts]) @ _request_vectors(embedder).T
    return bool(np.max(likeness) >= _LIKE_A_REQUEST)


def to_forget(
    model: BaseChatModel, memory: UserMemory, intent: str, message: str, earlier: str
) -> list[str]:
    """An argument for each call of `forget_memory`. The user still has to confirm."""
    # "Forget that" names nothing, and so means the message before.
    request = (message if len(words(message)) > 1 else f"{earlier} {message}")[-_LONGEST_REQUEST:]
    if intent == "DONT_REMEMBER" and not _is_ours(memory.store.embedder):
        return [prompts.THIS_MESSAGE]  # a search would send it to the embedder's server
    topic = ask(model, "topic", request) or request
    if intent == "DONT_REMEMBER":  # now and then, people say that of what we have already
        known = _meant_by(model, request, _candidates(memory, request, topic, _THE_SAME))
        return [prompts.THIS_MESSAGE, *(memory.id for memory in known)]
    meant = _meant_by(model, request, _candidates(memory, request, topic, _NEAR))
    shared = [stems(memory.fact) & stems(topic) for memory in meant]
    if stems(topic) in shared:
        return [memory.id for memory in meant]
    # One word in common lures the model: "a row at work" is not "Works as a vet".
    if any(shared) and _was_said(memory, topic, request):
        meant = [memory for memory, some in zip(meant, shared, strict=True) if not some]
    return [*(memory.id for memory in meant), topic]


def _candidates(memory: UserMemory, request: str, topic: str, near: float) -> list[Memory]:
    """Shown only unrelated memories, the model picks one all the same."""
    found = memory.memories.recall(request, _CANDIDATES, include_expired=True)
    read = Meaning(memory.store.embeddings).of(topic, [one.fact for one in found])
    far = {fact for fact, reading in read.items() if reading.similar < near}
    return [one for one in found if one.fact not in far or stems(one.fact) & stems(topic)]


def _meant_by(model: BaseChatModel, request: str, candidates: Sequence[Memory]) -> list[Memory]:
    if not candidates:
        return []
    numbered = {str(number): memory for number, memory in enumerate(candidates, 1)}
    lines = [f"{n}. {' '.join(memory.fact.split())[:150]}" for n, memory in numbered.items()]
    answer = ask(model, "forget", "\n".join([*lines, f"Request: {request}"]))
    named = list(dict.fromkeys(numbered[n] for n in re.findall(r"\d", answer) if n in numbered))
    # Once it has begun a list it runs on, so the others must have a word of the first.
    return [m for m in named if m is named[0] or stems(m.fact) & stems(named[0].fact)]


def _is_ours(embedder: Embedder | None) -> bool:
    return embedder is not None and embedder.name.startswith("local:")


def _was_said(memory: UserMemory, topic: str, request: str) -> bool:
    plan = memory.plan_forget(about=topic)
    return bool(plan.facts) or any(m.ticked and m.text not in request for m in plan.mentions)


@cached({}, key=lambda embedder: embedder.name)
def _request_vectors(embedder: Embedder) -> Vectors:
    return unit_vectors(embedder, _REQUESTS)
