"""Which jobs a study needs, and what the scripts of those jobs share."""
