"""Choosing the passages that go with a question, or that teach a step."""
