"""Any LangGraph store, made safe to use: locks, vectors, and clearing deleted text from files."""
