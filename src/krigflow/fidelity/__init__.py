"""The recursion over levels of fidelity: links, their averaging, and fields."""
