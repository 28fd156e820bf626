"""Kernels and single-level Gaussian process regression."""
