"""A long text is searched by its passages. An embedder reads only so much, and blurs that."""

import regex

from memory_tools.base.words import UNSPACED, stems

_SIZE, _SIZE_UNSPACED = 450, 180  # in characters: about what the default embedder reads
_ROOM_FOR_THE_LAST = 1.3
_UNSPACED = regex.compile(rf"[{UNSPACED}]")
# Each finds the last of its kind.
_BREAKS = [regex.compile(r"(?r)\n+|[.!?]\s+|[。！？]"), regex.compile(r"(?r)\s+|[，、]")]


def passages(text: str) -> list[str]:
    """At least one. They end where sentences do, if possible, and join up to give the text."""
    size = _SIZE if text.isascii() or not _UNSPACED.search(text) else _SIZE_UNSPACED
    found, start = [], 0
    while len(text) - start > size * _ROOM_FOR_THE_LAST:
        breaks = (kind.search(text, start + size // 2, start + size) for kind in _BREAKS)
        end = next((match.end() for match in breaks if match), start + size)
        found.append(text[start:end])
        start = end
    return [*found, text[start:]]


def from_passage(text: str, number: int, size: int, query: str) -> str:
    """All of a text if it fits in that many characters, or else from that passage on."""
    if len(text) <= size:
        return text
    *before, passage = passages(text)[: number + 1]
    start, wanted = len("".join(before)), stems(query)
    if len(passage) > size:
        places = (
            word.start() for word in regex.finditer(r"\w+", passage) if stems(word[0]) & wanted
        )
        start += max(0, next(places, 0) - size // 4)
    return "…" * (start > 0) + text[start : start + size] + "…" * (start + size < len(text))
