"""Time to first token once the window is full: Satchel against two baselines.

Run with `python -m tests.benchmarks.first_token`; docs/benchmarks.md describes the method.
"""
