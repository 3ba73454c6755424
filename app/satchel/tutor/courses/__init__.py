"""Courses: a topic that a teacher publishes on a stream of its own, for learners to read."""
