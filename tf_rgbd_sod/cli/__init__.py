"""Flags and thin commands: the only code that reads flags."""
