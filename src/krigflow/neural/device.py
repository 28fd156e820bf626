"""TensorFlow, imported quietly, and the hardware that it may use. Other modules take `tf` from here."""

import logging
import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # its banner ignores the log level
os.environ.setdefault("XLA_FLAGS", "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters")  # compiles sooner

import tensorflow as tf

from krigflow.neural import hardware

__all__ = ["configure", "tf"]

log = logging.getLogger(__name__)


def configure(threads: int, gpu: int) -> None:
    """Hold TensorFlow to `threads` CPU threads and `gpu` GPUs. Call it before the first training in a process."""
    found = tf.config.list_physical_devices("GPU")
    if gpu and not found:
        log.warning("A GPU was asked for, but TensorFlow finds none: training on the CPU.")
    try:
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        tf.config.set_visible_devices(found[:gpu], "GPU")
        for device in found[:gpu]:
            tf.config.experimental.set_memory_growth(device, True)
    except RuntimeError:
        log.warning("TensorFlow is already running, so it keeps the threads and devices that it started with.")
    if found[:gpu]:
        tf.config.experimental.enable_op_determinism()
        tf.config.experimental.enable_tensor_float_32_execution(False)  # a flow's points pass through matrix products


for request in hardware.requested:
    configure(*request)
