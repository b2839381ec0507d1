"""The bag of the first release's messages."""

import json
from pathlib import Path

from rosbags.rosbag2 import Reader

FOLDER = Path(__file__).parent / "fixtures" / "v1" / "messages"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


def records():
    """(connection, serialised message), in the order of their stamps."""
    with Reader(FOLDER / "bag") as bag:
        return [(connection, bytes(data)) for connection, _, data in bag.messages()]
