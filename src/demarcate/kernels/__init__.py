"""Compiled loops, and the one thread pool that runs them."""
