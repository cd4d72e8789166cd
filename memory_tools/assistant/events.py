"""What a turn reports while it runs. Later releases may add kinds: ignore those you don't know."""

from dataclasses import dataclass, field

from memory_tools.base.receipt import Receipt
from memory_tools.chats.message import Message, Offer
from memory_tools.forgetting.plan import ForgetPlan
from memory_tools.memories.memory import Memory


@dataclass(frozen=True)
class Reply:
    text: str
    thread: str
    saved: list[Memory]
    """What the store took during this turn, whatever the model says."""
    used: list[Memory]
    """What the model was given."""
    pending_forget: ForgetPlan | None
    """If set, the turn is waiting for `confirm`."""
    chats: list[str]
    """The ids of the earlier chats that it looked at."""
    refused: list[str]
    """Why something was not done, such as saving a password."""
    forgot: Receipt | None
    off_record: bool = False
    """True if the user asked not to be remembered. Other chats see no more of this one."""
    ended: list[Memory] = field(default_factory=list)
    """Those that it ended as no longer true."""
    offered: list[Offer] = field(default_factory=list)
    passages: list[Message] = field(default_factory=list)
    """What the model was given of other chats unasked. The text of each is that passage."""
    files_in_part: bool = False
    """True if a file was too long, so that the model was given its best passages."""


@dataclass(frozen=True)
class TurnStarted:
    """The user's message is stored."""

    thread: str


@dataclass(frozen=True)
class TextAdded:
    text: str


@dataclass(frozen=True)
class TextReset:
    """A model call broke off and is being tried again. Only `kept` remains of the text so far."""

    kept: str


@dataclass(frozen=True)
class MemorySaved:
    memory: Memory


@dataclass(frozen=True)
class TurnFinished:
    reply: Reply


Event = TurnStarted | TextAdded | TextReset | MemorySaved | TurnFinished
