"""Figures, the HTML page and summary.json, from artifacts alone."""
