"""The prompt with which the embedded model answers: short, as every token costs time on a CPU."""

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from memory_tools import prompts
from memory_tools.base.language import NAMES, language_of
from memory_tools.models.local.llama import Chat

_EARLIER_MESSAGES = 4
_EARLIER_CHARACTERS = 500
# Its reply comes before the saving, which may find nothing. So it must promise nothing.
_RULES = (
    'Speak to the user as "you", in one or two sentences unless they ask for more. Take what they '
    "tell you as true. Never say that you remember, save, update or delete anything. Never make "
    "up facts about them."
)
_NOTES = "Your notes about the user:"


def prompt(messages: list[BaseMessage], news: str) -> Chat:
    """`messages` end with the user's latest. `news` is what the tools found for it."""
    system = "".join(m.text for m in messages if isinstance(m, SystemMessage))
    chat = [("system", prompts.abridged(system, _RULES, _NOTES))]
    spoken = [m for m in messages[:-1] if isinstance(m, HumanMessage | AIMessage) and m.text]
    chat += [
        ("user" if m.type == "human" else "assistant", m.text[:_EARLIER_CHARACTERS])
        for m in spoken[-_EARLIER_MESSAGES:]
    ]
    message, relevant = prompts.without_relevant(messages[-1].text)
    notes = [f"- {fact}" for fact in prompts.facts_in(relevant).values()]
    parts = ["\n".join([_NOTES, *notes]) if notes else "", message, f"({news})" if news else ""]
    if (language := language_of(message)) not in (None, "en"):  # or it follows its English rules
        parts.append(f"(Answer in {NAMES[str(language)]}.)")
    chat.append(("user", "\n\n".join(filter(None, parts))))
    return [{"role": role, "content": text} for role, text in chat]
