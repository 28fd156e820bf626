"""Integrals and unweighted events: training a sampler on an integrand, and estimating with it once it is frozen."""
