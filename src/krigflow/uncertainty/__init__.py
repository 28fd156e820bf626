"""What is known of the inputs, given an observation."""
