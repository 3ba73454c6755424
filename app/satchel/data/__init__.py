"""Your data: importing it, exporting it, backing it up, and checking on it."""

from satchel.data.data import Data
from satchel.data.doctor import diagnose
from satchel.data.reports import ExportReport, Finding, ImportReport, Skipped

__all__ = ["Data", "ExportReport", "Finding", "ImportReport", "Skipped", "diagnose"]
