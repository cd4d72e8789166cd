"""The README's Python runs as written, against the loopback server."""

import re

from helpers import ROOT
from memory_tools.testing import call


def test_the_snippets_run(openai, capsys):
    openai.script = [[call("save_memory", fact="Lives in Kazan")], "Noted."] * 2
    for snippet in re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL):
        exec(snippet, {})
    assert openai.script == [] and capsys.readouterr().out == "['Lives in Kazan']\n"
