import os
import subprocess
import sys

SCRIPT = """
from krigflow.neural.device import configure, tf
configure(threads=1, gpu=1)
tf.function(lambda x: 2 * x, jit_compile=True)(tf.ones(2))
configure(threads=2, gpu=0)
print(tf.config.threading.get_intra_op_parallelism_threads())
"""


def test_tensorflow_is_silent_but_for_warnings_of_what_cannot_be_had():
    env = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    env["CUDA_VISIBLE_DEVICES"] = "-1"
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=env, capture_output=True, text=True, check=True)
    no_gpu, too_late = done.stderr.splitlines()
    assert "training on the CPU" in no_gpu
    assert "already running" in too_late
    assert done.stdout == "1\n"
