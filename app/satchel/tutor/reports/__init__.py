"""Sharing progress in a course: the learner's report, and what its teacher makes of it."""
