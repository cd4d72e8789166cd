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

SLIM = f"""
import runpy, memory_tools
from memory_tools.testing import ScriptedModel, call
model = ScriptedModel(script=[call("save_memory", fact="Lives in Kazan")])
runpy.run_path({str(ROOT / "examples" / "own_graph.py")!r})["main"](model)
assert "Lives in Kazan" in model.requests[-1].messages[0].text
try:
    memory_tools.Assistant
except ImportError as error:
    print(error)
"""
output("uv", "build", "--quiet", "--wheel", "--out-dir", scratch / "slim-dist", ROOT / "slim")
sources = {
    "slim-wheel": next(scratch.glob("slim-dist/*.whl")),
    "slim-git": f"git+{ROOT.as_uri()}#subdirectory=slim",
}
for name, source in sources.items():
    output("uv", "venv", "--quiet", "--python", sys.executable, folder := scratch / name)
    output("uv", "pip", "install", "--quiet", "--no-compile", "--python", folder, source)
    packages = len(list(folder.rglob("*.dist-info")))
    megabytes = sum(file.stat().st_size for file in (folder / "lib").rglob("*")) / 1e6
    assert packages <= 60 and megabytes <= 220, (packages, megabytes)
    assert "pip install ." in output(folder / "bin" / "python", "-c", SLIM)
    print(f"Installed from {name}: {packages} packages, {megabytes:.0f} MB. The example runs.")
