"""The embedded model as a LangChain model, and the reading that it does while nobody waits."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, dropwhile
from typing import Any

from langchain_core.language_models import BaseChatModel, ModelProfile
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from pydantic import PrivateAttr

from memory_tools.base.chores import Chores
from memory_tools.models.local.llama import Llama
from memory_tools.noticing.questions import Chat, fixed_prompts

Start = Callable[[], Sequence[BaseMessage]]

_ROLES = {"system": "system", "human": "user", "ai": "assistant"}


class SmallChatModel(BaseChatModel):
    """It cannot call tools: see `SmallModelAdapter`."""

    llama: Llama
    timeout: float
    profile: ModelProfile | None = ModelProfile(max_input_tokens=4_500)
    _ahead: Iterator[None] = PrivateAttr(default_factory=lambda: iter(()))

    @property
    def _llm_type(self) -> str:
        return "embedded"

    def when_idle(self, chores: Chores, next_start: Start | None = None) -> None:
        """Read how the next prompt will start, and then the examples of each small question."""
        if next_start:
            self._ahead = self._reading(next_start)
        examples = chain.from_iterable(self.llama.prepare(*fixed) for fixed in fixed_prompts())

        def step() -> bool:
            if not self.llama.is_idle:
                time.sleep(0.1)
                return True
            return next(chain(self._ahead, examples), "done") is None

        chores.start("the embedded model", step)

    def _reading(self, start: Start) -> Iterator[None]:
        yield from self.llama.read_ahead(_plain(start()))

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, **kwargs))

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        chat = _plain(messages)
        if question := kwargs.get("question"):
            pieces = iter([self.llama.answer(question, chat, kwargs["grammar"], kwargs["doubt"])])
        else:
            pieces = dropwhile(lambda piece: not piece.strip(), self.llama.chat(chat, self.timeout))
            pieces = chain([next(pieces, "").lstrip()], pieces)
        return (ChatGenerationChunk(message=AIMessageChunk(content=piece)) for piece in pieces)


def _plain(messages: Sequence[BaseMessage]) -> Chat:
    return [(_ROLES[message.type], str(message.text)) for message in messages]
