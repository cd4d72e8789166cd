"""llama.cpp in our process: short answers to questions with examples, and streamed chat."""

import hashlib
import json
import os
import queue
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from http.client import HTTPConnection
from itertools import takewhile
from pathlib import Path
from typing import Any, get_args

import xllamacpp

from memory_tools.base import progress
from memory_tools.base.chores import urgent
from memory_tools.base.errors import ModelError
from memory_tools.models.local.cores import allowed_cores
from memory_tools.noticing.questions import Chat, Name

Tokens = list[int]

# A CPU reads a prompt slowly, so each prompt has a slot that stays ready for its next use.
_SLOTS = {name: slot for slot, name in enumerate(["chat", "spare", *get_args(Name)])}
_CONTEXT = 10_240  # shared by the slots
_BARE_SYSTEM = "/system_override"
"""Without this, SmolLM3's template starts with the date, and no prompt is ready the next day."""
_TEXT = "\N{OBJECT REPLACEMENT CHARACTER}"
_READ_IN_A_STEP, _QUIET_SECONDS = 16, 1.5


class Llama:
    def __init__(self, path: Path, cache_folder: Path) -> None:
        self._path = path
        self._saved_slots = cache_folder / "prompts"
        self._saved_slots.mkdir(parents=True, exist_ok=True)
        self._key = secrets.token_hex()
        self._ready: dict[str, Tokens] = {}
        """What each slot begins with."""
        self._lock, self._last_used = threading.Lock(), 0.0

        params = xllamacpp.CommonParams()  # it also listens, on loopback and a free port
        params.model.path = str(path)
        params.api_keys, params.ui, params.verbosity = [self._key], False, 0
        params.n_ctx, params.n_parallel, params.kv_unified = _CONTEXT, len(_SLOTS), True
        params.cache_ram_mib, params.cache_idle_slots = 0, False
        params.n_ubatch = 128
        # The weights are rearranged as they load, so a mapped file would be in memory twice.
        params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
        params.slot_save_path = f"{self._saved_slots}{os.sep}"
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = min(allowed_cores(), 8)
        try:
            self._server = xllamacpp.Server(params)
        except RuntimeError as error:
            raise ModelError(
                f"Cannot load {path}: it is damaged, not a GGUF model, or too large for this "
                "machine's memory. Delete its folder to fetch it again, or name another model."
            ) from error
        self._bare = _BARE_SYSTEM if _BARE_SYSTEM in str(self._http("/props")) else ""

    @property
    def is_idle(self) -> bool:
        return not self._lock.locked() and time.monotonic() > self._last_used + _QUIET_SECONDS

    def answer(self, question: str, chat: Chat, grammar: str, doubt: float) -> str:
        """With a "?" after it, if its start is less than `doubt` likelier than another."""
        fixed, asked = self._question(chat)
        with self._in_use():
            if self._ready.get(question) != fixed:
                self._get_ready(question, fixed)
                self._ready[question] = fixed
            options = {"grammar": grammar, "max_tokens": 120, "n_probs": 2 if doubt else 0}
            choice = self._complete(question, fixed + asked, **options)
        text = str(choice["text"])
        if doubt:
            best, second = choice["logprobs"]["content"][0]["top_logprobs"]
            text = text.strip() + "?" * (best["logprob"] - second["logprob"] < doubt)
        return text.rpartition("\n")[0] if choice["finish_reason"] == "length" else text

    def prepare(self, question: str, chat: Chat) -> Iterator[None]:
        """Read a question's examples in short steps, unless that has been done before."""
        fixed, _ = self._question(chat)
        if not (file := self._file(question, fixed)).exists():
            yield from self._read_slowly("spare", fixed)
            with self._lock:
                self._http(f"/slots/{_SLOTS['spare']}?action=save", filename=file.name)
                self._http(f"/slots/{_SLOTS['spare']}?action=erase", filename=file.name)
                self._ready["spare"] = []

    def read_ahead(self, chat: Chat) -> Iterator[None]:
        """Read, in short steps, all that comes before the user's next message."""
        return self._read_slowly("chat", self._as_a_chat([*chat, ("user", "")])[0])

    def chat(self, chat: Chat, timeout: float) -> Iterator[str]:
        before, last = self._as_a_chat(chat)
        self._ready["chat"] = before + last
        request = {
            "prompt": before + last,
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
                with self._in_use():
                    self._server.handle_completions(request, receive)
            finally:
                chunks.put(None)

        threading.Thread(target=write).start()
        try:
            while chunk := chunks.get(timeout=timeout):
                for choice in _checked(chunk)["choices"]:
                    yield choice["text"]
                    if choice["finish_reason"] == "length":
                        yield " …"
        except queue.Empty:
            raise ModelError(
                "The embedded model did not answer in time. Retry, or raise REMEMBRANCER_TIMEOUT."
            ) from None
        finally:
            unwanted.set()

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        with urgent(), self._lock:
            try:
                yield
            finally:
                self._last_used = time.monotonic()

    def _complete(self, slot: str, prompt: Tokens, **options: Any) -> dict[str, Any]:
        request = {"prompt": prompt, "id_slot": _SLOTS[slot], "temperature": 0, **options}
        return dict(_checked(self._server.handle_completions(request))["choices"][0])

    def _read_slowly(self, slot: str, prompt: Tokens) -> Iterator[None]:
        """The slot keeps what it has read, so each step reads only a little more."""
        same = len(list(takewhile(bool, map(int.__eq__, self._ready.get(slot, []), prompt))))
        for end in range(same + _READ_IN_A_STEP, len(prompt) + _READ_IN_A_STEP, _READ_IN_A_STEP):
            with self._lock:
                self._complete(slot, prompt[:end], max_tokens=1)
                self._ready[slot] = prompt[:end]
            yield

    def _get_ready(self, question: str, fixed: Tokens) -> None:
        file, slot = self._file(question, fixed), f"/slots/{_SLOTS[question]}?action="
        if file.exists() and self._http(f"{slot}restore", filename=file.name):
            return
        report = progress.reporter()
        report("Preparing the chat model, once", 0)
        self._complete(question, fixed, max_tokens=1)
        self._http(f"{slot}save", filename=file.name)
        report("Preparing the chat model, once", 1)

    def _file(self, question: str, fixed: Tokens) -> Path:
        """Reading examples takes many seconds, so the result is kept. It has no user's text."""
        identity = f"{self._path}{self._path.stat().st_size}{xllamacpp.__version__}{fixed}"
        digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
        return self._saved_slots / f"{question}-{digest}.bin"

    def _question(self, chat: Chat) -> tuple[Tokens, Tokens]:
        """Its examples, and what is asked. Two messages are the parts of one plain text."""
        if len(chat) > 2:
            return self._as_a_chat(chat)
        return self._tokens(chat[0][1], add_special=True), self._tokens(chat[1][1])

    def _as_a_chat(self, chat: Chat) -> tuple[Tokens, Tokens]:
        """Up to the last message's text, and from there on.

        The template sees only a mark for each text. It would take "~/thinkpad" for a command.
        """
        marks = [{"role": role, "content": _TEXT} for role, _ in chat]
        marks[0]["content"] += self._bare
        options = {"messages": marks, "chat_template_kwargs": {"enable_thinking": False}}
        first, *frames = self._http("/apply-template", **options)["prompt"].split(_TEXT)
        parts = [self._tokens(first, add_special=True, parse_special=True)]
        for (_, text), frame in zip(chat, frames, strict=True):
            parts += [self._tokens(text), self._tokens(frame, parse_special=True)]
        return [token for part in parts[:-2] for token in part], parts[-2] + parts[-1]

    def _tokens(self, text: str, add_special: bool = False, parse_special: bool = False) -> Tokens:
        options = {"add_special": add_special, "parse_special": parse_special}
        return list(self._http("/tokenize", content=text, **options)["tokens"])

    def _http(self, path: str, **body: Any) -> dict[str, Any]:
        """For what the library offers only over HTTP. The answer is empty if it failed."""
        connection = HTTPConnection(self._server.listening_address.removeprefix("http://"))
        try:
            method, headers = "POST" if body else "GET", {"Authorization": f"Bearer {self._key}"}
            connection.request(method, path, json.dumps(body) if body else None, headers)
            response = connection.getresponse()
            return dict(json.load(response)) if response.status == 200 else {}
        finally:
            connection.close()


load = lru_cache(maxsize=1)(Llama)


def _checked(response: dict[str, Any]) -> dict[str, Any]:
    if "error" not in response:
        return response
    if response["error"].get("type") == "exceed_context_size_error":
        raise ModelError("The embedded model cannot read that much. Send a shorter message.")
    raise ModelError(f"The embedded model failed: {response['error'].get('message')}. Retry.")
