"""The marks that assistants put in a reply for their own pages to draw. Their words stay."""

import re

# ChatGPT's is its kind and its arguments, between characters of a private range.
_MARK = re.compile(r"( ?)\ue200(\w*)\ue202?([^\ue200\ue201]*)\ue201")
_SHOWN = re.compile(r'\["[^"]*", ?"([^"]+)"|"(?:content|product_name)": ?"((?:[^"\\]|\\.)+)"')
_WRITING = re.compile(r"^:::writing\{[^\n]*\n(.*?)^:::$", re.MULTILINE | re.DOTALL)
_UNSEEN = re.compile(
    r" ?(?:【\d[\d:]*†[^【】]*】|\[(?:cite|citation|reference): ?[\d, -]+\]"
    r"|:+contentReference\[\w+:\d+\]\{index=\d+\})|[\ue200-\ue206]|\[cite_start\]"
    r"|\[span_\d+\]\(\w+_span\)|</?antArtifact[^<>]*>"
    r'|(?s:<details type="(?:reasoning|tool_calls|code_interpreter)".*?</details>)'
    r"|(?s:\A\s*<think>.*?</think>|<antThinking>.*?</antThinking>)",
)


def as_seen(text: str, role: str = "assistant") -> str:
    """A user may paste ChatGPT's. Any other is then just what they wrote."""
    text = _MARK.sub(_words_of, text)
    return text if role == "user" else _UNSEEN.sub("", _WRITING.sub(r"\1", text))


def _words_of(mark: re.Match[str]) -> str:
    space, kind, (first, *others) = mark[1], mark[2], mark[3].split("\ue202")
    if first.startswith(("[", "{")):  # JSON, though a formula's backslashes may not be escaped
        first = ", ".join(name or text for name, text in _SHOWN.findall(first)).replace(
            "\\\\", "\\"
        )
        first = f"\\[{first}\\]" if first and "math" in mark[0][:50] else first
    elif kind.endswith("cite") or re.fullmatch(r"turn\d+\S*", first):
        first = ""
    address = next((f" ({it})" for it in others if it.startswith("http")), "")
    return space + first + address if first else ""
