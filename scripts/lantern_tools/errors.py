"""Mistakes that get a message and status 2, as in the program, instead of a traceback."""

import argparse


class UsageError(Exception):
    pass


def count(text: str) -> int:
    """The argparse type of a number of things."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)
