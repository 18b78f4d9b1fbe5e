"""Tests that enable swap or exhaust a whole machine, and so run in a guest."""
