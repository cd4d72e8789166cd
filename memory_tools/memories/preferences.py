"""What a person has told us about how to remember them."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, get_type_hints

from memory_tools.base.credentials import refuse_credentials
from memory_tools.base.errors import InputError
from memory_tools.base.limits import MAX_INSTRUCTIONS, checked
from memory_tools.context import Context, project_of, within
from memory_tools.store.projects import Projects
from memory_tools.store.store import FORMAT, Store, readable


@dataclass(frozen=True)
class Choices:
    saving: bool = True
    """While False, no model can save. The person still can."""
    past_chats: bool = True
    """While False, a model reads nothing of any other chat."""
    instructions: str = ""
    """They are in every prompt."""
    passages: bool | None = None
    """Whether the model is given passages of other chats unasked. None until the person says."""

    def wants_passages(self, by_default: bool) -> bool:
        return self.past_chats and (by_default if self.passages is None else self.passages)

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def changed(self) -> dict[str, Any]:
        """The fields that differ from the defaults."""
        return {
            name: value for name, value in asdict(self).items() if value != getattr(Choices(), name)
        }

    @property
    def is_default(self) -> bool:
        return self == Choices()


class Preferences:
    """A project has standing instructions of its own. The switches are the person's, everywhere."""

    def __init__(self, store: Store, owner: Context) -> None:
        self._store, self._owner = store, owner
        self._place = (store.namespace(owner, "preferences"), "choices")
        self.general = Preferences(store, within(owner)) if project_of(owner) else None

    def get(self) -> Choices:
        own = self.own()
        return replace(self.general.get(), instructions=own.instructions) if self.general else own

    def own(self) -> Choices:
        item = self._store.get(*self._place)
        value = readable(item.value) if item else {}
        return Choices(**{name: value[name] for name in asdict(Choices()) if name in value})

    def update(self, **changes: Any) -> Choices:
        """Change any of `saving`, `past_chats`, `passages` and `instructions`."""
        kinds = get_type_hints(Choices)
        for name, value in changes.items():
            if name not in kinds or not isinstance(value, kinds[name]):
                raise InputError(
                    f"{name}={value!r:.40} is not a preference. Pass saving, past_chats or "
                    "passages as True or False, or instructions as text."
                )
        if changes.get("instructions", "").strip():
            refuse_credentials(checked(changes["instructions"], "instruction", MAX_INSTRUCTIONS))
        if self.general:
            self.general.update(**{k: v for k, v in changes.items() if k != "instructions"})
            changes = {k: v for k, v in changes.items() if k == "instructions"}
        self._change(lambda choices: replace(choices, **changes))
        return self.get()

    def rewrite(self, change: Callable[[str], str]) -> None:
        """Change the instructions, whatever they are by now."""
        self._change(lambda choices: replace(choices, instructions=change(choices.instructions)))

    def _change(self, change: Callable[[Choices], Choices]) -> Choices:
        busy = "Another process is changing your preferences. Try again in a moment."
        with self._store.lock(self._place[0], wait=10, busy=busy):
            if self.general:  # nothing could find what a deleted project got
                Projects(self._store, self._owner).get(project_of(self._owner))
            choices = change(self.own())
            choices = replace(choices, instructions=choices.instructions.strip())
            if choices.is_default:
                self.clear()
            else:
                self._store.put(*self._place, {"v": FORMAT, **choices.to_json()}, index=False)
        return choices

    def clear(self) -> None:
        self._store.delete(*self._place)
