"""Backbones, and a functional builder for each network."""
