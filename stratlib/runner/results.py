"""Moved to `stratlib.report.results`."""

from stratlib.report.results import check_writable

__all__ = ["check_writable"]
