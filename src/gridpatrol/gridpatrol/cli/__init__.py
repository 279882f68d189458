"""The `gridpatrol` command. Each module is one command, with `add_arguments` and `run`."""
