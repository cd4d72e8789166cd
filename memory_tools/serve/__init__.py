"""The agent for servers that run LangGraph graphs. We write no HTTP runtime of our own."""
