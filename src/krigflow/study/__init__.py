"""The validated study, and the map between its inputs and the unit cube."""
