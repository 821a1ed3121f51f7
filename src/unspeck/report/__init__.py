"""The HTML page that shows what was wrong and what was changed."""
