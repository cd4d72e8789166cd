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

from memory_tools.models.local.llama import Llama
from memory_tools.noticing.questions import Chat

_CALL = re.compile(r"^ *(\{.*)", re.MULTILINE)
"""A call is a line of JSON. The tags around it are often missing."""
_START_OF_CALL = re.compile(r"^ *[<{]", re.MULTILINE)
_TOOLS = """### Tools

You can call these functions:
<tools>
{tools}
</tools>

To call one, reply with its name and arguments as JSON inside these tags:
<tool_call>
{{"name": <function-name>, "arguments": <args-json-object>}}
</tool_call>

### Examples, about another person

{examples}User: Good morning!
You: Good morning! How can I help?

### Instructions

"""
_EXAMPLES = [
    ("I work as a teacher.", "save_memory", {"fact": "Works as a teacher"}),
    ("What is my cat called?", "recall_memories", {"query": "cat"}),
    (
        "I drive a Volvo now. (A memory says: [x1] 'Drives a Fiat')",
        "save_memory",
        {"fact": "Drives a Volvo", "replaces": "x1"},
    ),
    ("Forget my age. (A memory says: [x2] 'Is 40')", "forget_memory", {"id": "x2"}),
]
_REMINDER = "\n\n(Words alone change nothing: only a <tool_call> does.)"
"""Without the examples and this, it says "I have noted that" and calls nothing."""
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
        written, shown = "", 0
        for piece in self.llama.chat(_prompt(messages, kwargs.get("tools", [])), _TIMEOUT):
            written = (written + piece).lstrip()
            if not _START_OF_CALL.search(written):
                yield ChatGenerationChunk(message=AIMessageChunk(content=written[shown:]))
                shown = len(written)
        try:
            calls = [_call(at, line) for at, line in enumerate(_CALL.findall(written))]
        except (ValueError, KeyError, AttributeError):  # it only looked like a call
            calls = []
        rest = AIMessageChunk(content="" if calls else written[shown:], tool_call_chunks=calls)
        yield ChatGenerationChunk(message=rest)


def _prompt(messages: list[BaseMessage], tools: list[dict[str, Any]]) -> Chat:
    """The tools come first: a CPU is slow, and rereads a prompt only from where it changed."""
    system = "\n".join(message.text for message in messages if message.type == "system")
    chat = [(_ROLES[m.type], _text(m)) for m in messages if m.type in _ROLES]
    if tools:
        described = "\n".join(map(json.dumps, tools))
        system = _TOOLS.format(tools=described, examples=_examples(tools)) + system
        if messages[-1].type == "human":
            chat[-1] = ("user", chat[-1][1] + _REMINDER)
    return [("system", system), *chat]


def _examples(tools: list[dict[str, Any]]) -> str:
    """Cut down to what these tools take, since they grow from lesson to lesson."""
    takes = {tool["name"]: tool["parameters"]["properties"] for tool in tools}
    text = ""
    for said, name, arguments in _EXAMPLES:
        if name in takes:
            taken = {key: value for key, value in arguments.items() if key in takes[name]}
            text += f"User: {said}\nYou: {_written(name, taken)}\n\n"
    return text


def _text(message: BaseMessage) -> str:
    if message.type == "tool":
        return f"<tool_response>\n{message.text}\n</tool_response>"
    calls = getattr(message, "tool_calls", [])
    return message.text + "".join(_written(call["name"], call["args"]) for call in calls)


def _written(name: str, arguments: dict[str, Any]) -> str:
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def _call(index: int, line: str) -> Any:
    call = json.loads(line)
    given = {name: value for name, value in call["arguments"].items() if value not in _NOTHING}
    arguments = json.dumps(given)
    return tool_call_chunk(name=call["name"], args=arguments, id=uuid.uuid4().hex, index=index)
