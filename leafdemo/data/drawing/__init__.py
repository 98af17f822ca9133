"""Drawn leaves, healthy and diseased, for examples and tests that need no outside photo."""
