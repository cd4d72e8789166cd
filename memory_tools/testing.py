"""A scripted chat model for tests and lessons: it says what it is told and records what it got."""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage, ToolCall
from langchain_core.messages.tool import tool_call, tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

__all__ = ["Request", "ScriptedModel", "call"]


def call(tool: str, /, **arguments: Any) -> ToolCall:
    """A step of a script in which the model calls a tool."""
    return tool_call(name=tool, args=arguments, id=f"call_{uuid.uuid4().hex[:12]}")


@dataclass(frozen=True)
class Request:
    """What the model was sent in one call."""

    messages: list[BaseMessage]
    tools: list[dict[str, Any]]
    """Each tool's name, description and parameters."""

    @property
    def text(self) -> str:
        """All that the model could read in the messages, tool calls included."""
        return "\n".join(
            f"{message.text}{getattr(message, 'tool_calls', None) or ''}"
            for message in self.messages
        )


class ScriptedModel(BaseChatModel):
    """Takes one step of its script for each call, and says "OK." once the script has run out.

    A step is a text, a `call(...)`, a list of those, an exception to raise, or a function that
    is given the `Request` and returns a step.

        ScriptedModel(script=[call("save_memory", fact="Likes tea"), "Noted."])
    """

    script: list[Any] = Field(default_factory=list)
    requests: list[Request] = Field(default_factory=list)

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Runnable[Any, Any]:
        return self.bind(tools=[convert_to_openai_tool(tool)["function"] for tool in tools])

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, **kwargs))

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        request = Request(messages, kwargs.get("tools", []))
        self.requests.append(request)
        step = self.script.pop(0) if self.script else "OK."
        step = step(request) if callable(step) else step
        for index, part in enumerate(step if isinstance(step, list) else [step]):
            if isinstance(part, BaseException):
                raise part
            if isinstance(part, str):
                for word in re.split(r"(?<= )", part):
                    yield ChatGenerationChunk(message=AIMessageChunk(content=word))
            else:
                arguments = json.dumps(part["args"])
                chunk = tool_call_chunk(
                    name=part["name"], args=arguments, id=part["id"], index=index
                )
                yield ChatGenerationChunk(
                    message=AIMessageChunk(content="", tool_call_chunks=[chunk])
                )
