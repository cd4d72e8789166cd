"""The agent: one `create_agent` call, its middleware and prompts, and a turn as events."""
