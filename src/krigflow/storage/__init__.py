"""Tables, artifacts and the run store."""
