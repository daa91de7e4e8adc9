"""The errors whose message alone tells a user what is wrong."""


class InputError(Exception):
    """A file, message or setting can't be used. The shells show the message without a traceback."""


class NoSplitError(InputError):
    """A dataset lacks the requested split."""


class BadFrameError(InputError):
    """One frame can't be decoded. Later frames may be valid."""


def format_error(error: BaseException) -> str:
    """Return a one-line message for the user."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
