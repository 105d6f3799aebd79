import os
import signal
import subprocess
import sys

import gputopo
import numpy as np
import pytest
from numpy.testing import assert_array_equal


def test_ctrl_c_ends_a_call_that_would_wait_for_ever(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    # The thread gets past `open` only once `load` is reading, and only if it released the GIL.
    script = """
import os, signal, sys, threading, gputopo
def interrupt():
    os.open(sys.argv[1], os.O_WRONLY)
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt).start()
try:
    gputopo.load(sys.argv[1])
except KeyboardInterrupt:
    print(gputopo.select("dgx1-v100", 4).gpus)
"""
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "pipe"], timeout=60)
    assert output == b"[0, 1, 2, 3]\n"


def test_an_interrupted_measurement_is_kept_resumed_and_saved(tmp_path):
    def interrupt(done, total):
        if done > 0:
            signal.default_int_handler(signal.SIGINT, None)

    with pytest.raises(KeyboardInterrupt) as stop:
        gputopo.measure(backend="host", sizes="64K,128K,256K", progress=interrupt)
    partial = stop.value.measurement
    assert {"measured", "missing"} == set(partial.to_pandas().outcome)
    whole = gputopo.measure(resume=partial)
    assert all(np.all(matrix.measured > 0) for matrix in whole.matrices)
    whole.save(tmp_path / "node.json")
    again = gputopo.load_measurement(tmp_path / "node.json")
    assert_array_equal(again.to_pandas().measured, whole.to_pandas().measured)


def test_importing_leaves_out_the_optional_packages():
    script = "import sys, gputopo; print({'pandas', 'mpi4py'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"set()\n"


def test_every_public_name_loads_and_has_a_docstring():
    assert all(getattr(gputopo, name).__doc__ for name in gputopo.__all__)
    assert set(gputopo.__all__) <= set(dir(gputopo))
    assert not hasattr(gputopo, "selekt")
