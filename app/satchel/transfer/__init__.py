"""Your data: importing it, exporting it, backing it up, and checking on it."""

from satchel.transfer.doctor import diagnose
from satchel.transfer.reports import ExportReport, Finding, ImportReport, Skipped

__all__ = ["ExportReport", "Finding", "ImportReport", "Skipped", "diagnose"]
