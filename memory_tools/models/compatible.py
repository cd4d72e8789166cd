"""LangChain's OpenAI client, which also sends back what other servers add to a response.

Thinking models refuse to go on after a tool call without it: DeepSeek and Kimi want their
`reasoning_content`, and Gemini a signature in the call's `extra_content`. LangChain drops both, and
has no public hook for them, so pyproject.toml holds its version.
"""

import re
from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI

_REASONING, _OF_CALLS = "reasoning_content", "extra_content"
_THINKERS = re.compile("deepseek-(?!.*distill)|kimi-")  # as their makers' own servers name them


class CompatibleChat(ChatOpenAI):
    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], *arguments: Any, **options: Any
    ) -> ChatGenerationChunk | None:
        made = super()._convert_chunk_to_generation_chunk(chunk, *arguments, **options)
        for choice in (chunk.get("choices") or [])[:1] if made else ():
            assert made
            delta, kept = choice["delta"], made.message.additional_kwargs
            if delta.get(_REASONING):
                kept[_REASONING] = delta[_REASONING]
            for call in delta.get("tool_calls") or []:
                if call.get(_OF_CALLS):
                    kept[_OF_CALLS] = call[_OF_CALLS]
        return made

    def _get_request_payload(self, input_: LanguageModelInput, **options: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, **options)
        kept = [message.additional_kwargs for message in self._convert_input(input_).to_messages()]
        # Other servers refuse the field. We keep none beyond its turn, so a blank stands in.
        thinks = _THINKERS.match(self.model_name) or any(_REASONING in it for it in kept)
        for sent, extras in zip(payload.get("messages", ()), kept, strict=False):
            if sent["role"] == "assistant" and thinks:
                sent[_REASONING] = extras.get(_REASONING, " ")
            if sent.get("tool_calls") and _OF_CALLS in extras:
                sent["tool_calls"][0][_OF_CALLS] = extras[_OF_CALLS]
        return payload
