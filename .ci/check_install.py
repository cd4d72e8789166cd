"""Installs the project outside the checkout, from a wheel and from git, and uses each install."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from browser import expect, open_page, running_app  # noqa: E402


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


scratch = Path(sys.argv[1])
os.chdir(scratch)
output("uv", "build", "--quiet", "--out-dir", scratch / "dist", ROOT)
sources = {"wheel": next(scratch.glob("dist/*.whl")), "git": f"git+{ROOT.as_uri()}"}
for name, source in sources.items():
    command = scratch / name / "bin" / "remembrancer"
    os.environ["REMEMBRANCER_HOME"] = str(scratch / f"{name}-home")
    output("uv", "venv", "--quiet", "--python", sys.executable, scratch / name)
    output("uv", "pip", "install", "--quiet", "--python", scratch / name, source)
    assert output(command, "ask", "--yes", "I have a dog.").strip()
    assert "Has a dog" in output(command, "memories", "list")
    with running_app(command=command) as url, open_page() as page:
        page.goto(f"{url}/?page=memories")
        expect(page.get_by_test_id("stText")).to_have_text("Has a dog")
    print(f"Installed from {name}: the command and the app run.")
