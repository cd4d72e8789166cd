"""Recognises passwords, keys and card numbers, to keep them out of memories and other chats.

A secret is told by what it looks like. A label beside it, such as "password", only lowers the bar.
Nothing can know that an ordinary word with no label is a password.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise

import regex

from memory_tools.base.errors import SecretError
from memory_tools.base.words import UNSPACED

MASK = "[hidden]"
_PASSWORD, _KEY, _CARD = "a password", "an API key", "a card number"

# Forms that are a secret wherever they stand.
_FORMS = {
    _KEY: re.compile(
        r"(?<![A-Za-z0-9])((?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_)"
        r"(?=[\w-]{0,80}[\dA-Z])[\w-]{12,}|AKIA[0-9A-Z]{16}|AIza[\w-]{30,}|eyJ[\w-]{10,}\.[\w.-]{10,}"
        r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-*[^-]*)",
        re.ASCII,
    ),
    _PASSWORD: re.compile(r"\w://[^\s/:@]{1,80}:([^\s/@]{1,200})@"),
}
_DIGITS = re.compile(r"(?<![\d+])(?=(\d(?:[\s.-]?\d){12,15}))")
_CARD_NUMBER = re.compile(r"(?:[456]\d|2[2-7]|35)\d{14}|3[47]\d{13}|3[068]\d{12}")


def _label(words: str, unspaced: str) -> str:
    return rf"(?:{words})(?![^\P{{L}}{UNSPACED}])|{unspaced}"


_PASSWORD_LABEL = _label(
    r"pass(?:word|wd|code|phrase|wort)s?|pwd|\bpw|kennwort|парол[ьяеи]\w{0,2}|mot de passe|mdp"
    r"|contrase[ñn]as?|senha|(?<=wi-?fi )pass",
    "密码|密碼|パスワード|비밀번호",
)
_PIN_LABEL = _label(
    r"(?<!\p{L})(?:pin|пин|cv[vc]|clave)|geheimzahl|code de (?:\w+ )?carte", "暗証番号"
)
_KEY_LABEL = _label(  # these end a name too, as in "accessToken"
    r"key|token|secret|bearer|authorization|login|ключ|токен|логин|\bcl[ée]|schlüssel",
    "密钥|トークン|キー",
)
_LABEL = regex.compile(
    rf"(?P<password>{_PASSWORD_LABEL})|(?P<pin>{_PIN_LABEL})|(?P<key>{_KEY_LABEL})", regex.I
)
_TOKEN = regex.compile(rf"""[^\s"'`«»“”()\[\]{{}}<>,;=，。：、{UNSPACED}]+""")
_END_OF_SENTENCE = re.compile(r"[.!?](?:\s|$)|[。\n]")
_URL = re.compile(r"\w+://\S+")
# "The password for the wifi is sunshine": what it is for, a link, and the rest of the clause.
_STATED = re.compile(
    r"""((?:[^.!?:=\n]|\.(?=\w)){0,40}?)"""
    r"""(?:\s(?:is|was|to|est|c'est|es|ist|это|[-—–])\s|\s?[:=：是は]\s*)["']?"""
    r"""([^\s"',.;?!](?:[^\n"',.;?!，。]|[,.;?!](?=\w)){2,80})""",
    re.IGNORECASE,
)
_PIN, _NOT_A_YEAR = re.compile(r"\d{3,8}"), re.compile(r"(?!(?:19|20)\d\d$)\d{4,12}")
_NEAR = 70
"""How many characters from its label a value may stand."""
_LANGUAGES = ("en", "fr", "de", "es", "ru")
_RARE, _COMMON, _GRAMMAR = 4.4, 5.3, 5.8  # on the Zipf scale
_DESCRIBES = re.compile(
    r"[a-z]{3,}ed|weak|strong|secure|forgotten|incorrect|invalid|faible|expiré|segura|débil"
    r"|incorrecta|schwach|falsch|abgelaufen|слабый|неверный",
    re.IGNORECASE,
)

_PIECE = regex.compile(rf"[{UNSPACED}]|[[\p{{L}}\p{{N}}]--[{UNSPACED}]]+", regex.V1)
_SHORTEST, _SHORTEST_PART, _SHORTEST_JOINED = 3, 4, 7


class Secrets:
    """Those of some texts, to mask wherever they are repeated, with or without their label."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        found = {_bare(secret) for text in texts for _, secret in _found(text)}
        self._bare = sorted(secret for secret in found if len(secret) >= _SHORTEST)

    def __bool__(self) -> bool:
        return bool(self._bare)

    def less(self, other: "Secrets") -> "Secrets":
        rest = Secrets()
        rest._bare = sorted(set(self._bare) - set(other._bare))
        return rest

    def masked(self, text: str) -> str:
        """The text without these, and without any that it shows by itself."""
        return masked(self.hidden_in(text))

    def hidden_in(self, text: str, *, cut_short: bool = False) -> str:
        """Whatever their capitals and spacing. A text that is `cut_short` may end within one."""
        pieces, parts, done, at = list(_PIECE.finditer(text)) if self else [], [], 0, 0
        while at < len(pieces):
            end, so_far = at if self._ends(pieces[at][0].casefold()) else None, ""
            for last in range(at, len(pieces)):
                so_far += pieces[last][0].casefold()
                if not (nearest := self._first_from(so_far)).startswith(so_far):
                    break
                is_a_start = len(so_far) >= _SHORTEST_PART and not so_far.isalpha()
                if nearest == so_far or (cut_short and is_a_start and last == len(pieces) - 1):
                    end = last
            if end is not None:
                parts += [text[done : pieces[at].start()], MASK]
                done, at = pieces[end].end(), end
            at += 1
        return "".join([*parts, text[done:]])

    def _first_from(self, start: str) -> str:
        place = bisect_left(self._bare, start)
        return "".join(self._bare[place : place + 1])

    def _ends(self, word: str) -> bool:
        """Whether one is joined to the word's start, as in "mysql -phunter2x9"."""
        ends = (word[at:] for at in range(1, min(len(word) - _SHORTEST_JOINED + 1, _NEAR)))
        return not word.isalpha() and any(self._first_from(end) == end for end in ends)


def masked(text: str) -> str:
    """The text without the secrets that it shows by itself."""
    return Secrets([text]).hidden_in(text)


def refuse_credentials(fact: str, said: Iterable[str] = ()) -> None:
    """Also if it repeats one that was `said`."""
    if kind := credential_in(fact) or (Secrets(said).hidden_in(fact) != fact and _PASSWORD):
        raise SecretError(
            f"That looks like {kind}. Memories are stored unencrypted and sent to the model, so "
            "it was not saved. Keep it in a password manager."
        )


def credential_in(text: str) -> str | None:
    return next((kind for kind, _ in _found(text)), None)


def _found(text: str) -> Iterator[tuple[str, str]]:
    """Each secret with its kind."""
    for kind, form in _FORMS.items():
        yield from ((kind, secret) for secret in form.findall(text))
    for run in _DIGITS.findall(text):
        if (card := _CARD_NUMBER.match(re.sub(r"\D", "", run))) and _passes_luhn(card[0]):
            yield _CARD, card[0]
    for token in _tokens(_URL.sub("", text)):
        if any(map(_looks_random, token.split("."))):
            yield _KEY, token
        elif _looks_like_a_password(token):
            yield _PASSWORD, token
    for label in _LABEL.finditer(text):
        kind = _KEY if label["key"] else _PASSWORD
        yield from ((kind, secret) for secret in _beside(label, text))


def _beside(label: regex.Match[str], text: str) -> list[str]:
    """The values in a label's sentence that would not be taken for secrets without it."""
    after = _END_OF_SENTENCE.split(text[label.end() : label.end() + 4 * _NEAR].lstrip(": \n"))[0]
    before = _END_OF_SENTENCE.split(text[max(0, label.start() - _NEAR) : label.start()])[-1]
    later = [token for token in _tokens(after) if after.index(token) < _NEAR]
    near = [t for t in (*_tokens(before), *later) if not _LABEL.fullmatch(t[1:])]  # not 1Password
    if label["key"]:  # a common word, so "Microsoft365" beside it is not enough
        return [t for t in near if len(t) >= 10 and _is_mixed(t) and _is_jumbled(t)]
    mixed = [token for token in near if _is_mixed(token) and len(token) >= 6]
    stated = _STATED.match(text, label.end())
    if stated and _is_mixed(whole := stated[2].split()[0]) and any(t in whole for t in mixed):
        mixed.append(whole)  # with any marks inside it
    numbers = [*filter(_PIN.fullmatch, later[:2] if label["pin"] else [])]
    if found := [*numbers, *filter(_NOT_A_YEAR.fullmatch, later)][:1] + mixed:
        return found
    return _in_words(later, stated) if label["password"] else []


def _in_words(later: list[str], stated: re.Match[str] | None) -> list[str]:
    """ "Is sunshine" gives a value. "Is rotated every 90 days" and "is wrong" do not."""
    about = _tokens(stated[1])[:1] if stated else []
    is_about_it = all(_commonness(word) >= _GRAMMAR for word in about)  # not "password manager"
    words = _tokens(stated[2]) if stated and is_about_it and MASK not in stated[0] else []
    is_to_someone = stated and re.search(r"\sto\s[A-Z][a-z]+\b", stated[0])  # "sent it to Maria"
    if stated and words and not (is_to_someone or _DESCRIBES.fullmatch(words[0])):
        if re.search(r"\d", first := stated[2].split()[0]) and not first.isdigit():
            return [first]
        if max(map(_commonness, words)) < _COMMON:
            return [" ".join(words)]
        if _commonness(words[0]) < _RARE:
            return words[:1]
    # Words that were run together make one that no language has.
    unknown = (word for word in later if len(word) >= 12 and word.isascii() and word.islower())
    return [word for word in unknown if word.isalpha() and not _commonness(word)]


def _commonness(word: str) -> float:
    from wordfreq import zipf_frequency  # slow to import, and seldom needed

    return max(zipf_frequency(word, language, "small") for language in _LANGUAGES)


def _tokens(text: str) -> list[str]:
    return [token.strip(".:!?/") or token for token in _TOKEN.findall(text)]


def _is_mixed(token: str) -> bool:
    has_both = any(map(str.isalpha, token)) and any(map(str.isdigit, token))
    return has_both and not _is_a_name(token)


def _is_jumbled(token: str) -> bool:
    """Its digits stand in several places, as they do in no name."""
    return len(re.findall(r"\d+", token)) > 1


def _is_a_name(token: str) -> bool:
    """That of a file, a site or a mailbox."""
    return bool(re.search(r"^@|://|\w\.[a-z][a-z0-9]{1,5}(?:/|$)", token))


def _looks_random(token: str) -> bool:
    """Long, with capitals, small letters and any digits following one another as no words do."""
    if not 20 <= len(token) <= 4_000 or not re.fullmatch(r"[\w+/:-]+", token, re.ASCII):
        return False
    kinds = [c.isdigit() + 2 * c.isupper() for c in token if c.isalnum()]
    changes = sum(one != other for one, other in pairwise(kinds))
    return {0, 2} <= set(kinds) and changes >= 0.45 * len(token) and not _is_a_name(token)


def _looks_like_a_password(token: str) -> bool:
    """It has all that a site would ask of one: both cases, a digit and a symbol."""
    has_symbol = 10 <= len(token) <= 64 and re.search(r"\w\w[!#$%&*@^]+\w", token)
    has_all = has_symbol and _is_mixed(token) and token.lower() != token != token.upper()
    return bool(has_all)


def _bare(secret: str) -> str:
    return "".join(_PIECE.findall(secret)).casefold()


def _passes_luhn(number: str) -> bool:
    """The checksum that every card number satisfies, and nine other numbers in ten do not."""
    digits = [int(digit) for digit in reversed(number)]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
