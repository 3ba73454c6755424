"""Topics: course material that syncs as ops, and the passages of it that a turn needs."""

from satchel.tutor.topics.collection import Topics
from satchel.tutor.topics.library import Library
from satchel.tutor.topics.records import AddReport, RefusedFile, Source, Topic

__all__ = ["AddReport", "Library", "RefusedFile", "Source", "Topic", "Topics"]
