"""The agent that tutorials build: a model, a tool to save and a tool to recall."""

import secrets
import uuid
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langchain_openai import ChatOpenAI
from langgraph.store.memory import InMemoryStore

from memory_tools import Context
from memory_tools.models.chat import open_chat_model
from memory_tools.settings import load_settings

PROMPT = (
    "You are a personal assistant. Save lasting facts about the user with save. "
    "Before you answer a question about the user, call recall."
)
# SmolLM2's own template ignores tools. This one shows them in the form that it was trained on.
TEMPLATE = """\
{%- for message in messages -%}
<|im_start|>{{ 'user' if message.role == 'tool' else message.role }}
{{ '<tool_response>' + message.content + '</tool_response>' \
if message.role == 'tool' else message.content or '' }}
{%- if loop.first and tools %}
You have access to the following tools:
<tools>{{ tools | map(attribute='function') | list | tojson }}</tools>
Call one like this, or else answer in plain text:
<tool_call>[{"name": "func_name", "arguments": {"argument": "value"}}]</tool_call>
{%- endif -%}
{%- if message.tool_calls -%}
<tool_call>[{% for call in message.tool_calls %}{{ ', ' if not loop.first }}\
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}\
{% endfor %}]</tool_call>
{%- endif -%}
<|im_end|>
{% endfor -%}
{%- if add_generation_prompt -%}
<|im_start|>assistant
{% endif -%}"""


@tool
def save(fact: str, runtime: ToolRuntime[Context]) -> str:
    """Save a lasting fact about the user."""
    runtime.store.put((runtime.context.user_id,), uuid.uuid4().hex, {"fact": fact})
    return "Saved."


@tool
def recall(runtime: ToolRuntime[Context]) -> str:
    """Return all that is known about the user."""
    items = runtime.store.search((runtime.context.user_id,), limit=50)
    return "\n".join(item.value["fact"] for item in items) or "Nothing is known."


class BareAgent:
    name = "Bare agent"

    def __init__(self) -> None:
        self.store = InMemoryStore()
        limit: Any = ModelCallLimitMiddleware(run_limit=3)
        self.agent = create_agent(
            self._model(),
            [save, recall],
            system_prompt=PROMPT,
            middleware=[limit],
            store=self.store,
            context_schema=Context,
        )

    def say(self, user: str, text: str) -> str:
        return self.agent.invoke({"messages": text}, context=Context(user))["messages"][-1].text

    def facts(self, user: str) -> list[str]:
        return [item.value["fact"] for item in self.store.search((user,), limit=50)]

    def _model(self) -> BaseChatModel:
        settings = load_settings()
        if not settings.uses_embedded_model:
            return open_chat_model(settings)
        import xllamacpp  # the same weights, without our adapter

        params, key = xllamacpp.CommonParams(), secrets.token_hex()
        params.model.path = str(settings.embedded_model_folder / "model.gguf")
        params.use_jinja, params.chat_template = True, TEMPLATE
        params.n_ctx, params.n_parallel, params.verbosity, params.api_keys = 2048, 1, 0, [key]
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 2
        self._server = xllamacpp.Server(params)
        url = f"{self._server.listening_address}/v1"
        return ChatOpenAI(
            model="local", base_url=url, api_key=key, temperature=0, max_tokens=60, max_retries=0
        )
