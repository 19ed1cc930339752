"""Serves the operations over HTTP, websocket and MCP. It holds no rule of the room."""
