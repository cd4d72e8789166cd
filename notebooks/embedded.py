"""The embedded model as a plain chat model that chooses among any tools by itself.

The product leads this small model by the hand (memory_tools/models/local/adapter.py). In a lesson
we want to see it decide, mistakes and all. So its tools go into its prompt, in the form that it was
trained on, and its calls are read out of its reply.
"""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool

from memory_tools.models.local.llama import Chat, Llama

_CALL = re.compile(r"^\{.*", re.MULTILINE)
"""A call is a line of JSON. The tags around it are control tokens, which llama.cpp leaves out."""
_TOOLS = """### Tools

You can call these functions:
<tools>
{tools}
</tools>

To call one, reply with its name and arguments as JSON inside these tags:
<tool_call>
{{"name": <function-name>, "arguments": <args-json-object>}}
</tool_call>

"""
_WHICH = """The user says: "{}"

Which function do your instructions call for? Reply with its name alone, or "none"."""
_ROLES = {"human": "user", "ai": "assistant", "tool": "user"}
_NOTHING = (None, "null")
"""What it writes for an argument that it means to leave out."""
_TIMEOUT = 300


class EmbeddedModel(BaseChatModel):
    llama: Llama

    @property
    def _llm_type(self) -> str:
        return "embedded-with-tools"

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Runnable[Any, Any]:
        return self.bind(tools=[convert_to_openai_tool(tool)["function"] for tool in tools])

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, **kwargs))

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        tools = kwargs.get("tools", [])
        prompt = _prompt(messages, tools)
        if tools and messages[-1].type == "human":
            prompt = self._with_its_choice(prompt, [tool["name"] for tool in tools])
        written, shown = "", 0
        for piece in self.llama.chat(prompt, _TIMEOUT):
            written = (written + piece).lstrip()
            if not _CALL.search(written):
                yield ChatGenerationChunk(message=AIMessageChunk(content=written[shown:]))
                shown = len(written)
        try:
            calls = [_call(at, line) for at, line in enumerate(_CALL.findall(written))]
            rest = AIMessageChunk(content="", tool_call_chunks=calls)
        except (ValueError, KeyError, AttributeError):  # it only looked like a call
            rest = AIMessageChunk(content=written[shown:])
        yield ChatGenerationChunk(message=rest)

    def _with_its_choice(self, prompt: Chat, names: list[str]) -> Chat:
        """Unless it is first asked to choose, it says "I have forgotten that" and calls nothing."""
        *earlier, last = prompt
        asked = [*earlier, {"role": "user", "content": _WHICH.format(last["content"])}]
        choice = "".join(self.llama.chat(asked, _TIMEOUT))
        if name := next((name for name in names if name in choice), None):
            order = {"role": "user", "content": "Now write that <tool_call>."}
            return [*asked, {"role": "assistant", "content": name}, order]
        return prompt


def _prompt(messages: list[BaseMessage], tools: list[dict[str, Any]]) -> Chat:
    """The tools come first: a CPU is slow, and rereads a prompt only from where it changed."""
    system = "\n".join(message.text for message in messages if message.type == "system")
    if tools:
        system = _TOOLS.format(tools="\n".join(map(json.dumps, tools))) + system
    chat = [{"role": _ROLES[m.type], "content": _text(m)} for m in messages if m.type in _ROLES]
    return [{"role": "system", "content": system}, *chat]


def _text(message: BaseMessage) -> str:
    if message.type == "tool":
        return f"<tool_response>\n{message.text}\n</tool_response>"
    calls = [
        {"name": c["name"], "arguments": c["args"]} for c in getattr(message, "tool_calls", [])
    ]
    return message.text + "".join(f"<tool_call>\n{json.dumps(c)}\n</tool_call>" for c in calls)


def _call(index: int, line: str) -> Any:
    call = json.loads(line)
    given = {name: value for name, value in call["arguments"].items() if value not in _NOTHING}
    arguments = json.dumps(given)
    return tool_call_chunk(name=call["name"], args=arguments, id=uuid.uuid4().hex, index=index)
