"""The error that a command reports in a sentence, without a traceback."""


class Failure(Exception):
    """Something that the person at the terminal can put right."""
