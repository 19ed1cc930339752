"""Any other MCP client. It has the room's tools and no hooks."""
