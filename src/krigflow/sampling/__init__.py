"""Distributions on the unit cube that can be drawn from, and the weights that correct their draws."""
