"""What all users of an assistant share: the chat model, the agent, and the running turns."""

import threading
from weakref import WeakSet

from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from memory_tools.agent import Agent, build_agent
from memory_tools.models.chat import open_chat_model
from memory_tools.settings import Settings
from memory_tools.turns.turn import Turn


class Agents:
    def __init__(self, settings: Settings, model: BaseChatModel | None) -> None:
        self._settings = settings
        self._given_model = model
        self._built: dict[bool, Agent] = {}
        self._building = threading.Lock()
        self._turns: WeakSet[Turn] = WeakSet()

    def get(self, store: BaseStore, saver: BaseCheckpointSaver[str], remembers: bool) -> Agent:
        """The first call loads the chat model."""
        with self._building:
            if remembers not in self._built:
                model = self._given_model or open_chat_model(self._settings)
                tokens = self._settings.context_tokens
                self._built[remembers] = build_agent(model, None, None, tokens, remembers=remembers)
            return self._built[remembers].copy({"store": store, "checkpointer": saver})

    def reset(self) -> None:
        with self._building:
            self._built.clear()

    def track(self, turn: Turn) -> Turn:
        self._turns.add(turn)
        return turn

    def wait(self) -> None:
        for turn in list(self._turns):
            turn.join()
