import os
import subprocess
import sys

KERNEL = """
from fg_core.jit import kernel

@kernel
def double(x):
    return 2 * x
"""
NODE = "import toy, fg_ros.warm as w; w.warm('toy', lambda: toy.double(1)); print(toy.double(4))"


def test_nodes_that_start_cold_together_compile_once_and_say_so(tmp_path):
    (tmp_path / "toy.py").write_text(KERNEL)
    path = os.pathsep.join([str(tmp_path), *sys.path])
    options = {"env": os.environ | {"PYTHONPATH": path}, "text": True}

    def start_together(count):
        command, pipe = [sys.executable, "-c", NODE], subprocess.PIPE
        nodes = [
            subprocess.Popen(command, stdout=pipe, stderr=pipe, **options) for _ in range(count)
        ]
        results, said = zip(*(node.communicate(timeout=300) for node in nodes), strict=True)
        assert set(results) == {"8\n"}
        return "".join(said)

    assert start_together(3) == "Compiling the toy kernels, once for this machine.\n"
    assert start_together(1) == ""
