"""Finds what a message asks of the memory, with a model too small to be trusted alone.

Such a model is good at rewording one sentence after examples, and poor at judging. So code picks
the sentences worth asking about, the model rewords them, and code checks the result against what
the user really wrote. All of this is for English.
"""

import re
from dataclasses import dataclass, field

from memory_tools.base.words import stem, stems, words
from memory_tools.models.local.llama import Llama

_MOST_SENTENCES = 6
_LONGEST_SENTENCE = 300


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!Dr\.)(?<!Mr\.)(?<!Ms\.)(?<!St\.)\s+|\n+")
_QUOTATION = re.compile(r"```.*?```|[\"“][^\"”]*\s[^\"”]*[\"”]|(?<!\w)'[^']*\s[^']*'(?!\w)", re.S)
_POLITE = r"(?:(?:hi|hey|ok|okay|so|and|also|now|actually|please|just|(?:can|could|would|will) you|i(?: want|'d like| need) you to)\W+)*"  # noqa: E501
_FORGET = _pattern(rf"^{_POLITE}(forget|delete|erase|remove|wipe|drop|stop remembering)\b")
_NEVER_MIND = _pattern(r"\bforget (about )?(it|that)\W*$")
_REMEMBER = _pattern(rf"^{_POLITE}(remember|note|keep in mind|do(n't| not) forget)\b")
_QUESTION = _pattern(
    rf"^{_POLITE}(what|where|who|why|which|how|(when|do|does|did|is|are|am|was|can|could|should|"
    r"would|will|have) (i|you|we|my|it|there|is|do|does|should|the))\b"
)
_PERSONAL = _pattern(r"\b(i|im|my|mine|we|our|(call|calls|for|with|to) me)\b|\w here\b|name's")
_STYLE = _pattern(
    r"\b(answers?|repl(y|ies)|respon(d|ses?)|from now on|keep (it|things)|be (more|less|brief|"
    r"concise)|always|never)\b"
)
_EVERYTHING = _pattern(
    r"\b(what|everything|all)\b.*\b(know|remember|saved|stored)( about me| so far)?\W*$|"
    r"\b(list|show)\b.*\b(memories|about me)\W*$"
)
_REMEMBER_THAT = _pattern(rf"{_REMEMBER.pattern}( that)?\W*")
_FEELING = _pattern(
    r"\b(lov|lik|dislik|hat|enjoy|ador|detest|annoy|prefer|stand|fan|into)(e|es|s)?\b"
)
_SOMEONE_ELSE = _pattern(r"\bmy (?!name|home|city|job|age)(\w+) (?:is|are|has|[a-z]+s)\b")
_EARLIER_CHAT = _pattern(
    r"\bwhat (was|were) (that|those)\b|\b(did we|we) (talk|discuss)|\b(earlier|previous|last) chat|"
    r"\b(what|which)\b.*\b(you (gave|told|suggested|recommended)|did you (say|suggest|recommend))"
)
_NOTE_WORDS = stems("called named name years old lives works visiting")
_SAVE_OR_NOT = r'root ::= " NONE" | " SAVE: " [^\n]+ "\n"'
_FORGET_OR_NOT = r'root ::= " NONE" | " FORGET"'


@dataclass
class Wishes:
    save: list[str] = field(default_factory=list)
    forget: list[str] = field(default_factory=list)
    """The user's own words for what is to be forgotten."""
    list_all: bool = False
    look_back: bool = False
    """The message asks about an earlier chat."""


def read(message: str, llama: Llama) -> Wishes:
    text = message.replace("’", "'")
    wishes = Wishes(list_all=bool(_EVERYTHING.search(text[:300])) and not _FORGET.match(text))
    if not _FORGET.match(text):
        wishes.look_back = bool(_EARLIER_CHAT.search(text[:300]))
        text = _QUOTATION.sub("…", text)
    sentences = [s.strip() for s in _SENTENCE_END.split(text) if len(s) <= _LONGEST_SENTENCE]
    for sentence in [s for s in sentences if _worth_asking_about(s)][:_MOST_SENTENCES]:
        if request := _FORGET.match(sentence):
            # Only "forget" is always about memory. One can also "remove the third paragraph".
            sure = request[1].lower() in ("forget", "stop remembering")
            if sure or llama.complete("actions", _FORGET_OR_NOT, message=sentence) != "NONE":
                wishes.forget.append(sentence[request.end() :].strip(' .!?"“”') or sentence)
        else:
            statement = _REMEMBER_THAT.sub("", sentence)
            action = llama.complete("actions", _SAVE_OR_NOT, message=statement)
            notes = action.removeprefix("SAVE:").split(";") if action != "NONE" else []
            wishes.save += _supported([note.strip(" .") for note in notes], statement)
    return wishes


def _worth_asking_about(sentence: str) -> bool:
    if _FORGET.match(sentence):
        return not _NEVER_MIND.search(sentence)
    if _REMEMBER.match(sentence):
        return True
    if _QUESTION.match(sentence):
        return False
    return bool(_PERSONAL.search(sentence) or _STYLE.search(sentence))


def _supported(notes: list[str], sentence: str) -> list[str]:
    """The notes that the sentence bears out. If there are none, the user's own words will do."""
    kept: list[str] = []
    for note in notes:
        names = {stem(word) for word in words(note.partition(" ")[2]) if not word.islower()}
        repeats = names and any(names <= stems(other) for other in kept)
        if _grounded(note, sentence) and not repeats:
            kept.append(note)
    # It can turn "My sister lives in Oslo" into "Lives in Oslo", as if that were the user.
    other = _SOMEONE_ELSE.search(sentence)
    if other and stem(other[1]) not in stems(" ".join(kept)):
        theirs = re.split(r",| and | but ", sentence[other.start() + len("my ") :])[0].rstrip(".!")
        kept = [note for note in kept if not stems(note) & stems(theirs)]
        kept += [theirs[0].upper() + theirs[1:]] if notes else []
    if notes and not kept and "?" not in sentence:
        return [sentence.rstrip(".!")]
    return kept


def _grounded(note: str, sentence: str) -> bool:
    """The model makes up details, copies them from its examples, and turns allergies into hates."""
    if _FEELING.match(note) and not _FEELING.search(sentence):
        return False
    if "answers" in note and _STYLE.search(sentence):
        note = " ".join(word for word in note.split() if not word.islower())  # names only
        return stems(note.partition(" ")[2]) <= stems(sentence)
    said = {term[:4] for term in stems(sentence)}
    details = stems(note.partition(" ")[2] or note) - _NOTE_WORDS
    return bool(details) and all(term[:4] in said for term in details)
