"""The subcommands. `app.py` lists them with their summaries; a docstring here describes the options."""
