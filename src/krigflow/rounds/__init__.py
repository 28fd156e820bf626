"""Initial designs, the state of a campaign and its budget, for any acquisition."""
