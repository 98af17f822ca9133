"""The one exception whose message is written for users."""


class LeafdemoError(Exception):
    """A problem that the user can act on. Every interface shows its message as it is.

    With `values`, the message is a template, which the page can translate before filling it in.
    """

    def __init__(self, message: str, **values: object) -> None:
        super().__init__(message.format(**values) if values else message)
        self.template, self.values = message, values
