"""Small spaces of codes that stand for long vectors."""
