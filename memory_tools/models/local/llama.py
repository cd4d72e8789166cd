"""llama.cpp in our process: short answers to questions with examples, and streamed chat."""

import hashlib
import json
import os
import queue
import secrets
import threading
from collections.abc import Iterator
from functools import lru_cache
from http.client import HTTPConnection
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any, get_args

import xllamacpp
from langchain_core.language_models import BaseChatModel, ModelProfile
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from memory_tools.base import progress
from memory_tools.base.chores import urgent
from memory_tools.base.errors import ModelError
from memory_tools.noticing import questions

Chat = list[dict[str, str]]

# A CPU reads a prompt slowly, so each prompt has a slot that stays ready for its next use.
_SLOTS = {name: slot for slot, name in enumerate(["chat", *get_args(questions.Name)])}
_ROLES = {"system": "system", "human": "user", "ai": "assistant"}
_CONTEXT = 8_192  # shared by the slots
_BARE_SYSTEM = "/system_override"
"""Without this, SmolLM3's template starts with the date, and no prompt is ready the next day."""


class Llama:
    def __init__(self, path: Path, cache_folder: Path) -> None:
        self._path = path
        self._saved_slots = cache_folder / "prompts"
        self._saved_slots.mkdir(parents=True, exist_ok=True)
        self._key = secrets.token_hex()
        self._ready: dict[str, str] = {}
        """The examples that each question's slot holds."""
        self._lock = threading.Lock()

        params = xllamacpp.CommonParams()  # it also listens, on loopback and a free port
        params.model.path = str(path)
        params.api_keys, params.ui, params.verbosity = [self._key], False, 0
        params.n_ctx, params.n_parallel, params.kv_unified = _CONTEXT, len(_SLOTS), True
        params.cache_ram_mib, params.cache_idle_slots = 0, False
        params.n_ubatch = 128
        # The weights are rearranged as they load, so a mapped file would be in memory twice.
        params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
        params.slot_save_path = f"{self._saved_slots}{os.sep}"
        cores = min(os.cpu_count() or 2, 8)
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = cores
        try:
            self._server = xllamacpp.Server(params)
        except RuntimeError as error:
            raise ModelError(
                f"Cannot load {path}: it is damaged, not a GGUF model, or too large for this "
                "machine's memory. Delete its folder to fetch it again, or name another model."
            ) from error
        self._bare = _BARE_SYSTEM if _BARE_SYSTEM in self._http("GET", "/props")[1] else ""

    def answer(self, question: str, examples: str, asked: str, grammar: str) -> str:
        """How the text goes on after `examples` and `asked`."""
        with urgent(), self._lock:
            if self._ready.get(question) != examples:
                self._read_examples(question, examples)
                self._ready[question] = examples
            return self._complete(question, examples + asked, grammar=grammar, max_tokens=120)

    def chat(self, messages: Chat, timeout: float) -> Iterator[str]:
        system, *rest = messages
        request = {
            "messages": [system | {"content": system["content"] + self._bare}, *rest],
            "chat_template_kwargs": {"enable_thinking": False},
            "id_slot": _SLOTS["chat"],
            "temperature": 0,
            "stream": True,
            "max_tokens": 600,
            "dry_multiplier": 0.8,  # small models loop unless repeating costs something
            "dry_allowed_length": 8,
        }
        chunks: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        unwanted = threading.Event()

        def receive(chunk: dict[str, Any]) -> bool:
            chunks.put(chunk)
            return unwanted.is_set()  # True stops the writing

        def write() -> None:
            try:
                with urgent(), self._lock:
                    self._server.handle_chat_completions(request, receive)
            finally:
                chunks.put(None)

        threading.Thread(target=write).start()
        try:
            while chunk := chunks.get(timeout=timeout):
                for choice in _checked(chunk)["choices"]:
                    yield choice["delta"].get("content") or ""
                    if choice["finish_reason"] == "length":
                        yield " …"
        except queue.Empty:
            raise ModelError(
                "The embedded model did not answer in time. Retry, or raise REMEMBRANCER_TIMEOUT."
            ) from None
        finally:
            unwanted.set()

    def _complete(self, slot: str, prompt: str, **options: Any) -> str:
        request = {"prompt": prompt, "id_slot": _SLOTS[slot], "temperature": 0, **options}
        (choice,) = _checked(self._server.handle_completions(request))["choices"]
        text = str(choice["text"])
        return text.rpartition("\n")[0] if choice["finish_reason"] == "length" else text

    def _read_examples(self, question: str, examples: str) -> None:
        """Reading them takes many seconds, so the result is kept on disk. It has no user's text."""
        identity = f"{self._path}{self._path.stat().st_size}{xllamacpp.__version__}{examples}"
        file = f"{question}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.bin"
        slot = f"/slots/{_SLOTS[question]}?action="
        if (self._saved_slots / file).exists() and self._http("POST", f"{slot}restore", file)[0]:
            return
        report = progress.reporter()
        report("Preparing the chat model, once", 0)
        self._complete(question, examples, max_tokens=1)
        self._http("POST", f"{slot}save", file)
        report("Preparing the chat model, once", 1)

    def _http(self, method: str, path: str, file: str = "") -> tuple[bool, str]:
        """For what the library offers only over HTTP: whether it worked, and the answer."""
        connection = HTTPConnection(self._server.listening_address.removeprefix("http://"))
        try:
            body = json.dumps({"filename": file}) if file else None
            connection.request(method, path, body, {"Authorization": f"Bearer {self._key}"})
            response = connection.getresponse()
            return response.status == 200, response.read().decode()
        finally:
            connection.close()


class SmallChatModel(BaseChatModel):
    """A `Llama` as a LangChain model. It cannot call tools: see `SmallModelAdapter`."""

    llama: Llama
    timeout: float
    profile: ModelProfile | None = ModelProfile(max_input_tokens=4_500)

    @property
    def _llm_type(self) -> str:
        return "embedded"

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, **kwargs))

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        if "question" in kwargs:
            examples, asked = (str(message.text) for message in messages)
            pieces = iter(
                [self.llama.answer(kwargs["question"], examples, asked, kwargs["grammar"])]
            )
        else:
            chat = [{"role": _ROLES[m.type], "content": str(m.text)} for m in messages]
            pieces = dropwhile(lambda piece: not piece.strip(), self.llama.chat(chat, self.timeout))
            pieces = chain([next(pieces, "").lstrip()], pieces)
        return (ChatGenerationChunk(message=AIMessageChunk(content=piece)) for piece in pieces)


load = lru_cache(maxsize=1)(Llama)


def _checked(response: dict[str, Any]) -> dict[str, Any]:
    if "error" not in response:
        return response
    if response["error"].get("type") == "exceed_context_size_error":
        raise ModelError("The embedded model cannot read that much. Send a shorter message.")
    raise ModelError(f"The embedded model failed: {response['error'].get('message')}. Retry.")
