"""Recognises passwords, keys and card numbers, to keep them out of memories and other chats.

These patterns catch the usual forms. They cannot know that an unlabelled word is a password.
"""

import re
from collections.abc import Iterable, Iterator

from memory_tools.base.errors import SecretError

MASK = "[hidden]"

_START = r"(?<![^\W_])"  # like \b, but "DB_PASSWORD" has one too
_PASSWORD = (
    r"(?:pass(?:word|wd|code|phrase)|pwd|(?-i:PIN)|cvv|cvc|парол[ьяе]\w{0,2}|mot de passe|mdp)"
)
_PIN = r"(?:pin|pin[- ]code|pin number|code pin|пин(?:-?код)?)"
_KEY = r"(?:(?:api|access|secret|private|auth)[-_ ]?(?:key|token)|token|secret|токен|api-ключ|clé (?:d')?api)"  # noqa: E501
_FOR = r"(?:\s(?:for|to|of|on|at|от|для|к|du|de|pour)(?:\s\S{1,40}){1,3}?)?"
_IS = r"""["']?(?:\s(?:is|was|est|c'est|это)\s|\s{0,9}[:=—–]\s{0,9}|\s-\s)["']?"""
# "The password is in Bitwarden" says where it is, not what it is.
_NOT_A_VALUE = (
    r"(?:stored|kept|saved|written|managed|changed|in|on|at|too|very|not|weak|strong|long|the|a|"
    r"dans|trop|хранится|в|на)\s|(?:weak|strong|expired|forgotten)\W*$"
)
_WITH_A_DIGIT = r"(?=\S{0,80}\d)(?!(?:19|20)\d\d\b)\S{4,80}"  # but not a year
# A passphrase has spaces in it, so a value runs to the end of its clause.
_VALUE = rf"""(?:{_WITH_A_DIGIT}|[^\s"'](?:(?![,.;?!]\s)[^\n"']){{0,80}})"""

_PATTERNS = {
    "a password": [
        rf"{_START}{_PASSWORD}{_FOR}{_IS}(?!{_NOT_A_VALUE})({_VALUE})",
        rf"{_START}{_PASSWORD}\s(?:(?:to|от|для|du|de)\s\S{{1,40}}\s|to\s)?({_WITH_A_DIGIT})",
        rf"(?<!\S)({_WITH_A_DIGIT})\s(?:as|is)\s(?:\S{{1,40}}\s){{0,2}}{_PASSWORD}\b(?! manager)",
        rf"{_START}{_PIN}{_FOR}(?:{_IS}|\s)(\d{{4,8}})\b",
        r"\w://[^\s/:@]{1,80}:([^\s/@]{1,200})@",
    ],
    "an API key": [
        r"\b((?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_)(?=\S{0,80}\d)[\w-]{12,})",
        r"\b(?-i:(AKIA[0-9A-Z]{16}|AIza[\w-]{30,}|eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]*))",
        r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-*[^-]*)",
        rf"{_START}{_KEY}(?:\s\S{{1,40}}){{0,3}}?(?:{_IS}|\s)((?=\S{{0,80}}\d)[\w/+.=-]{{12,}})",
    ],
}
_DIGITS = re.compile(r"(?<![\d+])\d(?:[\s.-]?\d){12,}")
_CARD = re.compile(r"(?:[456]\d|2[2-7]|35)\d{14}|3[47]\d{13}|3[068]\d{12}")


def refuse_credentials(fact: str) -> None:
    if kind := credential_in(fact):
        raise SecretError(
            f"That looks like {kind}. Memories are stored unencrypted and sent to the model, so "
            "it was not saved. Keep it in a password manager."
        )


def credential_in(text: str) -> str | None:
    return next((kind for kind, _ in _found(text)), None)


def secrets_in(text: str) -> set[str]:
    return {secret.rstrip(""".,;?"'})""") or secret for _, secret in _found(text)}


def secrets_of_chat(texts: Iterable[str]) -> set[str]:
    """Those to mask all through it, since a message may repeat one without the word "password"."""
    return {secret for text in texts for secret in secrets_in(text) if len(secret) > 3}


def masked(text: str, secrets: Iterable[str] = ()) -> str:
    """The text without its secrets, and without these, which it may repeat unlabelled."""
    for secret in sorted({*secrets, *secrets_in(text)}, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", MASK, text)
    return text


def _found(text: str) -> Iterator[tuple[str, str]]:
    """Each secret with its kind."""
    for kind, patterns in _PATTERNS.items():
        for pattern in patterns:
            yield from ((kind, secret) for secret in re.findall(pattern, text, re.IGNORECASE))
    for run in _DIGITS.findall(text):
        if (card := _CARD.match(re.sub(r"\D", "", run))) and _passes_luhn(card[0]):
            yield "a card number", run


def _passes_luhn(number: str) -> bool:
    """The checksum that every card number satisfies, and nine other numbers in ten do not."""
    digits = [int(digit) for digit in reversed(number)]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
