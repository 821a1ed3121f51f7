"""Simulating noise, and measuring it."""
