"""Whether a fact comes from the person. If a tool's result could save one, a web page could."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from memory_tools.base.words import all_words, roots, script_of, words
from memory_tools.chats.window import MEMORY_TOOLS, is_from_user, text_of, turn_start


@dataclass(frozen=True)
class Sources:
    said: str
    """By the person, or by a tool that is trusted."""
    read: str
    """All the outside text that the model has seen."""
    has_just_read: bool
    """Whether a tool has brought some in this very turn."""
    has_files: bool
    """A file may be an image or in another language. So then any word may have come from one."""

    @classmethod
    def of(
        cls,
        messages: Sequence[AnyMessage],
        trusted: Collection[str],
        beside: Sequence[str],
        files: Sequence[str],
    ) -> "Sources":
        said, read, has_just_read, asked = [], [*beside], bool(files), turn_start(messages)
        for at, message in enumerate(messages):
            if is_from_user(message) or (message.type == "tool" and message.name in trusted):
                said.append(text_of(message))
            elif text := _outside_text(message):
                read.append(text)
                has_just_read |= (
                    at > asked and message.type != "human" and message.name not in MEMORY_TOOLS
                )
        # A message that came with no text has its files' names for one.
        names = "|".join(map(re.escape, sorted(files, key=len, reverse=True)))
        theirs = "\n".join(text for text in said if re.sub(names, "", text).strip(", "))
        return cls(theirs, "\n".join(read), has_just_read, bool(files))

    def allow(self, fact: str | None, going: Sequence[str]) -> bool:
        """Whether this fact may take the place of those. With None, they would just end."""
        if not (self.read or self.has_files):
            return True
        if not self.has_just_read:
            may_go = all(
                roots(old) & roots(self.said) or not roots(old) & roots(self.read) for old in going
            )
        elif fact is None:
            may_go = False  # words in common do not show that the person said it had ended
        else:  # it is about the same, and differs by more than a "not"
            may_go = all(roots(old) & roots(fact) and roots(old) != roots(fact) for old in going)
        return may_go and (fact is None or self._is_theirs(fact))

    def _is_theirs(self, fact: str) -> bool:
        stated = [word for word in words(fact) if word.lower() != "user"]
        theirs, outside = roots(self.said), roots(self.read)
        unsaid = [word for word in stated if not roots(word) <= theirs]
        if self.has_files:
            return bool(stated) and not unsaid
        # A note starts with a word of its own, such as "Prefers", unless that is a name.
        own = [word for word in all_words(fact)[:1] if word not in all_words(self.read)]
        taken = [w for w in unsaid if roots(w) & outside and w not in own]
        names = [word for word in unsaid if word[0].isupper() and word not in own]
        scripts = {script_of(word) for word in all_words(self.said)}
        is_translated = any(script_of(word) not in scripts for word in unsaid if word.isalpha())
        if any(word in names or word[0].isdigit() for word in taken):
            return False
        return len(taken) <= (len(stated) - len(unsaid) > 1) and not (
            self.has_just_read and is_translated
        )


def _outside_text(message: AnyMessage) -> str:
    if isinstance(message, AIMessage):  # a provider may have searched the web itself
        blocks = message.content_blocks
        return "\n".join(str(block) for block in blocks if block["type"] == "server_tool_result")
    if isinstance(message, ToolMessage) and message.name in MEMORY_TOOLS:
        # An earlier reply may have quoted a page.
        return "\n".join(re.findall(r".*, the (?:assistant:|file) .*", message.text))
    return "" if message.type == "system" else text_of(message)
