"""What a model can do. A step asks the agent it is given to spell it in that host's own way."""


def write(path, text):
    """Create or replace a file with the host's edit tool. `path` is relative to where the agent started."""
    return lambda agent: agent.spell_write(path, text)


def shell(command):
    return lambda agent: agent.spell_shell(command)


def risky(command):
    """A `touch` that raises a permission prompt, in an agent started with its `asking` flags."""
    return lambda agent: agent.spell_risky(command)


def tool(name, /, **arguments):
    """Call a tool of the MCP server `agentroom`."""
    return lambda agent: agent.spell_tool(name, arguments)


def tool_of(server, name, /, **arguments):
    return lambda agent: agent.spell_tool(name, arguments, server)


def script(source):
    """JavaScript that calls tools, as Codex's models do in code mode."""
    return lambda agent: agent.spell_script(source)


def say(text):
    return lambda agent: agent.spell_say(text)
