"""Metrics, tables, curves and reports."""
