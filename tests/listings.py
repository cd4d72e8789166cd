"""Reads back what a prompt or a tool's result lists, as a model would."""

import json
import re

QUOTED = r'("(?:[^"\\]|\\.)*")'


def lines(pattern, text):
    """The groups of each line that starts with `pattern` and a quoted text."""
    found = re.findall(f"^{pattern} {QUOTED}", text, re.MULTILINE)
    return [(*groups, json.loads(quoted)) for *groups, quoted in found]


def facts_in(text):
    return dict(lines(r"\[(.+?)\] \([^)]*\)", text))


def past_in(text):
    return [f"{fact} ({notes})" for notes, fact in lines(r'[^"\n]*\((past, [^)]*)\)', text)]


def excerpts_in(text):
    """The day, role and text of each."""
    return lines(r"On (\S+), the (\w+):", text)


def chats_in(text):
    """The day and title of each."""
    return lines(r"On (\S+),", text)
