"""Losses, the loop, checkpoints and distribution."""
