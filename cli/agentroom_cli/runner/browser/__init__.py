"""A hired agent's browser: Playwright's MCP server, the profiles, and the check of other sites."""
