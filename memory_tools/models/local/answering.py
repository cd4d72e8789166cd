"""The prompt with which the small model answers: short, since every token costs time on a CPU."""

import re

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.models.local import notes

_EARLIER_MESSAGES = 4
_EARLIER_CHARACTERS = 500
_SYSTEM = (
    'You are Remembrancer, a friendly assistant. Speak to the user as "you", in a few sentences '
    "at most. Today is {today:%A, %d %B %Y}.\nWhat you remember: {facts}"
)
# It follows an example far better than a rule, and so well that each is shown only when it fits.
_ADMITTING = ("What is my shoe size?", "You haven't told me that yet.")
_LISTENING = ("I play the cello.", "Thanks for telling me. I'll remember that you play the cello.")
_ABOUT_THE_USER = re.compile(r"\W*(wh|how\b|do |can you (tell|remind)).*\b(i|my|mine)\b", re.I)


def prompt(messages: list[BaseMessage], just_saved: set[str]) -> list[dict[str, str]]:
    """`messages` run from the agent's system message to the user's latest."""
    message, relevant = prompts.without_relevant(messages[-1].text)
    listed = prompts.facts_in(f"{messages[0].text}\n{relevant}")
    facts = [fact for id, fact in listed.items() if id not in just_saved]
    remembered = " ".join(map(_in_full, facts)) or "Nothing yet."
    chat = [("system", _SYSTEM.format(today=clock.today(), facts=remembered))]

    spoken = [m for m in messages[:-1] if isinstance(m, HumanMessage | AIMessage) and m.text]
    earlier = [
        ("user" if m.type == "human" else "assistant", m.text[:_EARLIER_CHARACTERS])
        for m in spoken[-_EARLIER_MESSAGES:]
    ]
    chat += earlier
    if just_saved and "?" not in message:
        chat += zip(("user", "assistant"), _LISTENING, strict=True)
    elif _ABOUT_THE_USER.match(message):
        told = [text for role, text in earlier if role == "user" and "?" not in text]
        if answers := notes.touching_on(message, facts)[:3]:
            # Unless it has just heard a fact, it may say that it has no access to such things.
            chat += [("user", " ".join(map(_in_full, answers))), ("assistant", "I remember.")]
        elif not notes.touching_on(message, told):
            chat += zip(("user", "assistant"), _ADMITTING, strict=True)
    return [{"role": role, "content": text} for role, text in [*chat, ("user", message)]]


def _in_full(fact: str) -> str:
    """Given a bare "Name is Anna", the model may take the name for its own."""
    fact = fact.rstrip(".") + "."
    if re.match(r"(I|My|We|Our)\b", fact):
        return f'The user said "{fact}"'
    if re.match(r"(The|User)\b", fact):
        return fact
    if re.match(r"[A-Z][a-z]+(ic|an) (to|since)\b", fact):  # "Allergic to nuts"
        fact = f"Is {fact[0].lower()}{fact[1:]}"
    starts_with_verb = re.match(r"([A-Z][a-z]*(s|ed)|Will|Can|Cannot|Doesn't) (?!is |are )", fact)
    return ("The user " if starts_with_verb else "The user's ") + fact[0].lower() + fact[1:]
