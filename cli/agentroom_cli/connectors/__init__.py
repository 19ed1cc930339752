"""The MCP servers that agents get on this machine: listing them, and trying each."""
