"""Recognises passwords, keys and card numbers. A memory is put in every prompt, so none is saved.

These patterns catch the usual forms. They cannot know that an unlabelled word is a password.
"""

import re

from memory_tools.base.errors import SecretError

_PASSWORD = r"(?:pass(?:word|code|phrase)|pwd|pin[- ]?code|(?-i:PIN)|cvv|cvc|парол[ьяе]\w*|пин-?код|mot de passe)"  # noqa: E501
_KEY = (
    r"(?:(?:api|access|secret|private|auth)[-_ ]?(?:key|token)|token|токен|api-ключ|clé (?:d')?api)"
)
_IS = r"(?:\s+(?:is|was|est|это)\s+|\s*[:=—–]\s*|\s+-\s+)"
# "The password is in Bitwarden" says where it is, not what it is.
_NOT_A_VALUE = (
    r"(?:stored|kept|saved|written|managed|changed|in|on|at|too|very|not|weak|strong|long|the|a|"
    r"dans|trop|хранится|в|на)\s|(?:weak|strong|expired|forgotten)\W*$"
)
_WITH_A_DIGIT = r"(?=\S*\d)(?!(?:19|20)\d\d\b)\S{4,}"  # but not a year

_PATTERNS = {
    "a password": [
        rf"\b{_PASSWORD}(?:\s+(?:for|to|of|on|at|от|для|к|du|de|pour)(?:\s+\S+){{1,3}}?)?{_IS}(?!{_NOT_A_VALUE})\S",
        rf"\b{_PASSWORD}\s+(?:(?:to|от|для|du|de)\s+\S+\s+|to\s+)?{_WITH_A_DIGIT}",
        rf"(?<!\S){_WITH_A_DIGIT}\s+(?:as|is)\s+(?:\S+\s+){{0,2}}{_PASSWORD}\b",
        r"\w://[^\s/:@]+:[^\s/@]+@",
    ],
    "an API key": [
        r"\b(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_)(?=\S*\d)[\w-]{12,}",
        r"\b(?-i:AKIA[0-9A-Z]{16}|AIza[\w-]{30,}|eyJ[\w-]{10,}\.[\w-]{10,}\.)",
        r"-----BEGIN [A-Z ]*PRIVATE KEY",
        rf"\b{_KEY}(?:\s+\S+){{0,3}}?(?:{_IS}|\s+)(?=\S*\d)[\w/+.=-]{{10,}}",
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


def credential_in(fact: str) -> str | None:
    for kind, patterns in _PATTERNS.items():
        if any(re.search(pattern, fact, re.IGNORECASE) for pattern in patterns):
            return kind
    cards = (_CARD.match(re.sub(r"\D", "", run)) for run in _DIGITS.findall(fact))
    return "a card number" if any(card and _passes_luhn(card[0]) for card in cards) else None


def _passes_luhn(number: str) -> bool:
    """The checksum that every card number satisfies, and nine other numbers in ten do not."""
    digits = [int(digit) for digit in reversed(number)]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
