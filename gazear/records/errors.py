"""gazear's exceptions. Each message says what is wrong, where, and what to do about it."""


class GazearError(Exception):
    """The root of every error that gazear raises on purpose."""


class InputError(GazearError, ValueError):
    """A file, argument or setting cannot be used as it is."""


class StoreError(GazearError):
    """The store cannot be opened, read or written."""


class TrainingError(GazearError):
    """The labelled sessions are not enough to learn from."""
