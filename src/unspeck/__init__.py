"""Removes noise from images, with no tuning."""
