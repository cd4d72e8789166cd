"""llama.cpp in our process: completions that follow a few-shot prompt, and streamed chat."""

import hashlib
import json
import os
import queue
import secrets
import threading
from collections.abc import Iterator
from functools import cache
from http.client import HTTPConnection
from importlib.resources import files
from pathlib import Path
from typing import Any

import xllamacpp

from memory_tools.base import progress
from memory_tools.base.errors import ModelError

# A CPU reads a prompt slowly, so each prompt has a slot that stays ready for its next use.
_SLOTS = {"actions": 0, "forget": 1, "chat": 2}
_CONTEXT = 5_120  # shared by the slots


class Llama:
    def __init__(self, path: Path, cache_folder: Path) -> None:
        self._path = path
        self._saved_slots = cache_folder / "prompts"
        self._saved_slots.mkdir(parents=True, exist_ok=True)
        self._key = secrets.token_hex()
        self._ready: set[str] = set()
        self._lock = threading.Lock()

        params = xllamacpp.CommonParams()  # it also listens, on loopback and a free port
        params.model.path = str(path)
        params.api_keys, params.ui, params.verbosity = [self._key], False, 0
        params.n_ctx, params.n_parallel, params.kv_unified = _CONTEXT, len(_SLOTS), True
        params.cache_ram_mib, params.cache_idle_slots = 0, False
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

    def complete(self, name: str, grammar: str, **fields: str) -> str:
        """The next line of the few-shot prompt `name`, in the shape that `grammar` allows."""
        template = files(__package__).joinpath(f"{name}.txt").read_text("utf-8").rstrip()
        with self._lock:
            if name not in self._ready:
                self._read_examples(name, template.partition("{")[0].rstrip())
                self._ready.add(name)
            return self._complete(name, template.format(**fields), grammar=grammar, max_tokens=80)

    def chat(self, messages: list[dict[str, str]], timeout: float) -> Iterator[str]:
        request = {
            "messages": messages,
            "id_slot": _SLOTS["chat"],
            "stream": True,
            "max_tokens": 600,
            "temperature": 0,
            "dry_multiplier": 0.8,  # small models loop unless repeating costs something
            "dry_allowed_length": 8,
            "chat_template_kwargs": {"enable_thinking": False},
        }
        chunks: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        unwanted = threading.Event()

        def receive(chunk: dict[str, Any]) -> bool:
            chunks.put(chunk)
            return unwanted.is_set()  # True stops the writing

        def write() -> None:
            try:
                with self._lock:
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

    def _complete(self, name: str, prompt: str, **options: Any) -> str:
        request = {"prompt": prompt, "id_slot": _SLOTS[name], "temperature": 0, "stop": ["\n"]}
        response = _checked(self._server.handle_completions(request | options))
        return str(response["choices"][0]["text"]).strip()

    def _read_examples(self, name: str, examples: str) -> None:
        """Reading them takes many seconds, so the result is kept on disk. It has no user's text."""
        identity = f"{self._path}{self._path.stat().st_size}{xllamacpp.__version__}{examples}"
        file = f"{name}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.bin"
        if (self._saved_slots / file).exists() and self._slot(name, "restore", file):
            return
        report = progress.reporter()
        report("Preparing the chat model, once", 0)
        self._complete(name, examples, max_tokens=1)
        self._slot(name, "save", file)
        report("Preparing the chat model, once", 1)

    def _slot(self, name: str, action: str, file: str) -> bool:
        connection = HTTPConnection(self._server.listening_address.removeprefix("http://"))
        try:
            connection.request(
                "POST",
                f"/slots/{_SLOTS[name]}?action={action}",
                json.dumps({"filename": file}),
                {"Authorization": f"Bearer {self._key}"},
            )
            return connection.getresponse().status == 200
        finally:
            connection.close()


load = cache(Llama)


def _checked(response: dict[str, Any]) -> dict[str, Any]:
    if "error" not in response:
        return response
    if response["error"].get("type") == "exceed_context_size_error":
        raise ModelError("The embedded model cannot read that much. Send a shorter message.")
    raise ModelError(f"The embedded model failed: {response['error'].get('message')}. Retry.")
