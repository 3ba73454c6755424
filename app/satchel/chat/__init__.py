"""One turn: stage, route, budget, stream, commit."""
