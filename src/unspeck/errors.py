"""The one exception that unspeck raises for bad input."""


class UnspeckError(ValueError):
    """Input that unspeck cannot use. The message is one sentence that names the cause."""
