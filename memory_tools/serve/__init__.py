"""Doors for other programs: a graph for LangGraph servers, and the tools over MCP."""
