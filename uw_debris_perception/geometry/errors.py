"""The error of a detection that cannot be localized."""


class NoPositionError(Exception):
    """An input is missing or unusable. The message becomes the detection's note."""
