"""The threads and GPUs that a job was given, kept until TensorFlow is needed, if it ever is."""

requested: list[tuple[int, int]] = []


def request(threads: int, gpu: int) -> None:
    """Have TensorFlow keep to these, once something imports it."""
    requested[:] = [(threads, gpu)]
