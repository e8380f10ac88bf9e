"""Scores of answers and rankings, and how far to trust them: the one home of both."""
