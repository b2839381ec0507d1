"""One process of the graph: `python -m fg_ros ROLE [CAMERA ...] --rig RIG [--ros-args ...]`."""

import signal

# Until a node has something to put away, Ctrl-C just ends it, without a traceback.
signal.signal(signal.SIGINT, signal.SIG_DFL)

from fg_ros.process import main  # noqa: E402

main()
