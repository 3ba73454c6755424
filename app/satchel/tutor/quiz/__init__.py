"""Studying by question: keeping questions, choosing one, and marking what is answered."""
