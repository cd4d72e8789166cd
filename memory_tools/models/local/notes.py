"""Compares the short English notes that the examples teach the small model to write.

Asked whether one note outdates another, the model says yes to most pairs, even to two different
allergies. The notes have few shapes, though, so code can tell: a person has one home town and one
age, and cannot both love and hate the same thing.
"""

import json
import re

from memory_tools.base.words import stems
from memory_tools.models.local.llama import Llama

# What has one value at a time: the shape of such a note, and the words that people use for it.
_ONE_AT_A_TIME = {
    r"name is|is (called|named)": "name called",
    r"(lives|is based|is living) in|(has )?moved to|home is": "live home city town address",
    r"is \d+( years old)?$|age is": "age old",
    r"works as|job is": "work job profession occupation",
    r"works (at|for)": "work job employer company",
    r"drives": "drive car",
    r"is (single|married|engaged|divorced)$": "relationship status",
    r"\w+ (short|brief|concise|long|detailed)\w* (answers|replies)": "answer reply length style",
    r"\w+ (answers|replies) in": "answer reply language",
}
_ATTRIBUTE = re.compile(r"(.*\b(?:favou?rite .+?|name|birthday|budget|address|number|email)) is ")
_ATTITUDE = re.compile(
    r"\b(loves?|likes?|enjoys?|hates?|dislikes?|does not|doesn't|no longer|not|anymore|now|again)\b"
)
_PINNED = re.compile(r"^name is|\b(answers|replies)\b", re.IGNORECASE)
_FILLER = stems("know remember fact note memory said told please anything")
_VAGUE = stems("name called favourite favorite like")


def should_pin(note: str) -> bool:
    return bool(_PINNED.search(note))


def outdates(new: str, old: str) -> bool:
    new, old = _bare(new), _bare(old)
    if new == old:
        return False
    if subject := _subject(new):
        return subject == _subject(old)
    topic = stems(_ATTITUDE.sub("", new))
    return bool(topic) and topic == stems(_ATTITUDE.sub("", old))


def touching_on(question: str, notes: list[str]) -> list[str]:
    """The notes that could hold the answer to a question about the user."""
    asked = stems(question) - _FILLER
    specific = asked - _VAGUE or asked
    return [note for note in notes if any(_covers(_bare(note), {term}) for term in specific)]


def meant_by(request: str, notes: dict[str, str], llama: Llama) -> list[str]:
    """The ids of the notes that a request to forget is about. The user still has to confirm."""
    wanted = stems(request) - _FILLER
    covering = [id for id, note in notes.items() if wanted and _covers(_bare(note), wanted)]
    if covering or not notes:
        # "Where I live" is about the user's home, though a sister also lives somewhere.
        return [id for id in covering if _subject(_bare(notes[id]))] or covering
    # When it does choose a note it is right, but it often chooses none, so it comes second.
    shown = {" ".join(note.split())[:150]: id for id, note in notes.items()}
    choices = " | ".join(json.dumps(f" {note}", ensure_ascii=False) for note in [*shown, "NONE"])
    choice = llama.complete(
        "forget", f"root ::= {choices}", notes=" | ".join(shown), message=f"Forget {request}."
    )
    return [shown[choice]] if choice in shown else []


def _bare(note: str) -> str:
    """Imported facts often read "The user lives in Kazan.", where ours read "Lives in Kazan"."""
    return re.sub(r"^(the )?user('s)? |\.$", "", note.lower())


def _subject(note: str) -> str | None:
    """The words for what this note settles, if it can be settled only one way."""
    for shape, names in _ONE_AT_A_TIME.items():
        if re.match(rf"(now )?({shape})\b", note):
            return names
    attribute = _ATTRIBUTE.match(note)
    return attribute[1] if attribute else None


def _covers(note: str, wanted: set[str]) -> bool:
    # Five letters are compared, because "allergy" and "allergic" have different stems.
    known = {term[:5] for term in stems(f"{note} {_subject(note) or ''}")}
    return all(term[:5] in known for term in wanted)
