"""The app, the commands and the MCP server use the documented API, and a few helpers."""

import ast

import memory_tools
from helpers import ROOT

HELPERS = {"counted", "describe", "log_failure", "HOSTED_MODEL", "EMBEDDED_MODEL_NOTICE"}


def test_the_doors_use_only_what_the_api_page_documents():
    package, page = ROOT / "memory_tools", (ROOT / "docs" / "api.md").read_text()
    for path in [*ROOT.glob("app/*.py"), *package.glob("cli/*.py"), package / "serve" / "mcp.py"]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("memory_tools."):
                is_a_door = node.module.split(".")[1] in ("cli", "serve")
                assert is_a_door or {alias.name for alias in node.names} <= HELPERS, path
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
                assert not node.attr.startswith("_") or node.attr.endswith("__"), path
    assert [name for name in memory_tools.__all__ if f"`{name}" not in page] == []
    assert not HELPERS & set(memory_tools.__all__)
    assert all(getattr(memory_tools, name) for name in memory_tools.__all__)
