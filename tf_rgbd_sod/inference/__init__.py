"""Predicting on arrays, files and folders."""
