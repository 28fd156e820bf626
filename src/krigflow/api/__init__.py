"""The `kf.*` calls: the stages, on arrays."""
