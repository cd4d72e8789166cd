"""Long-term memory for LangChain agents: three tools, and an assistant built on them.

The names below are the public surface, with `memory_tools.testing`. Each is imported on first
use, because LangChain takes seconds to import and `remembrancer --help` should not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memory_tools.assistant import Assistant as Assistant
    from memory_tools.base.errors import BusyError as BusyError
    from memory_tools.base.errors import InputError as InputError
    from memory_tools.base.errors import ModelError as ModelError
    from memory_tools.base.errors import NotFoundError as NotFoundError
    from memory_tools.base.errors import RemembrancerError as RemembrancerError
    from memory_tools.base.errors import SecretError as SecretError
    from memory_tools.base.errors import SettingsError as SettingsError
    from memory_tools.base.errors import StorageError as StorageError
    from memory_tools.base.receipt import Receipt as Receipt
    from memory_tools.chats.messages import Message as Message
    from memory_tools.chats.records import Thread as Thread
    from memory_tools.context import Context as Context
    from memory_tools.forgetting.plan import ForgetPlan as ForgetPlan
    from memory_tools.forgetting.plan import Mention as Mention
    from memory_tools.memories.memory import Memory as Memory
    from memory_tools.tools import forget_memory as forget_memory
    from memory_tools.tools import recall_memories as recall_memories
    from memory_tools.tools import save_memory as save_memory
    from memory_tools.transfer.report import ImportReport as ImportReport
    from memory_tools.turns.events import Event as Event
    from memory_tools.turns.events import MemorySaved as MemorySaved
    from memory_tools.turns.events import Reply as Reply
    from memory_tools.turns.events import TextAdded as TextAdded
    from memory_tools.turns.events import TextReset as TextReset
    from memory_tools.turns.events import TurnFinished as TurnFinished
    from memory_tools.turns.events import TurnStarted as TurnStarted
    from memory_tools.user import User as User

_PUBLIC = {
    "turns.events": "Event MemorySaved Reply TextAdded TextReset TurnFinished TurnStarted",
    "assistant": "Assistant",
    "base.errors": "BusyError InputError ModelError NotFoundError RemembrancerError SettingsError "
    "SecretError StorageError",
    "memories.memory": "Memory",
    "forgetting.plan": "ForgetPlan Mention",
    "base.receipt": "Receipt",
    "context": "Context",
    "chats.records": "Thread",
    "chats.messages": "Message",
    "tools": "forget_memory recall_memories save_memory",
    "transfer.report": "ImportReport",
    "user": "User",
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
