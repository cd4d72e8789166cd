"""Reads code out of files: your agent out of the lessons, and excerpts out of the product."""

import ast
import json
import textwrap
from pathlib import Path

FOLDER = Path(__file__).parent
KEEP = "# keep"


def agent_after(lesson: int) -> str:
    """The `# keep` cells up to this lesson as one module, with each name's latest definition."""
    imports: dict[str, set[str]] = {}
    definitions: dict[str, str] = {}
    for path in sorted(FOLDER.glob("[0-9][0-9]-*.ipynb")):
        for cell in _kept_in(path) if int(path.name[:2]) <= lesson else []:
            for node in ast.parse(cell, f"a {KEEP} cell of {path.name}").body:
                if isinstance(node, ast.Import):
                    imports |= {ast.unparse(node): set()}
                elif isinstance(node, ast.ImportFrom):
                    names = imports.setdefault(f"from {node.module} import ", set())
                    names.update(map(ast.unparse, node.names))
                elif name := _name_of(node):
                    definitions.pop(name, None)  # it moves down, below all that it may use
                    definitions[name] = "\n".join(_lines_of(node, cell))
    header = [start + ", ".join(sorted(names)) for start, names in imports.items()]
    header.sort(key=lambda line: (line.startswith("from"), line))
    return "\n\n\n".join(["\n".join(header), *definitions.values()]) + "\n"


def excerpt(path: Path, name: str, first: str = "", last: str = "") -> str:
    """A function or `Class.method`, from the line that holds `first` to that with `last`."""
    text = path.read_text("utf-8")
    node: ast.AST = ast.parse(text)
    for part in name.split("."):
        node = {_name_of(child): child for child in node.body}[part]
    lines = _lines_of(node, text)
    start = next(at for at, line in enumerate(lines) if first in line)
    end = next(at for at in range(start, len(lines)) if last in lines[at]) if last else len(lines)
    return textwrap.dedent("\n".join(lines[start : end + 1]))


def _kept_in(notebook: Path) -> list[str]:
    cells = json.loads(notebook.read_bytes())["cells"]
    code = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    return [cell for cell in code if cell.startswith(KEEP)]


def _name_of(node: ast.AST) -> str | None:
    if isinstance(node, ast.Assign):
        return ast.unparse(node.targets[0])
    if isinstance(node, ast.AnnAssign):
        return ast.unparse(node.target)
    return getattr(node, "name", None)


def _lines_of(node: ast.AST, text: str) -> list[str]:
    start = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
    return text.split("\n")[start - 1 : node.end_lineno]
