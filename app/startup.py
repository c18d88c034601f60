"""The error with which a command refuses to start."""


class StartupError(Exception):
    """A command cannot start. The message is for the operator."""
