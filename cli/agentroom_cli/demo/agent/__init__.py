"""The demo's ACP agent, which follows a script where a real one would ask a model."""
