"""Multi-fidelity surrogates, optimisation and inference for expensive simulators."""
