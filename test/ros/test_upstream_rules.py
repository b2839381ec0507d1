"""Our messages and environment, against the rules of the programs that read them."""

import numpy as np
import pytest
from ros.site import holds_everybody
from visualization_msgs.msg import Marker

from fg_core.grid import Grid
from fg_core.tracks import Track3D
from fg_ros import dds
from fg_ros.frames import frame_numbers
from fg_ros.interfaces import make
from fg_ros.markers import Markers

GRID = Grid((0.0, 0.0, 0.0), (40, 50, 20), 0.1)


def track(number):
    return Track3D(number, (1, 1, 0.9), (0, 0, 0), (0.5, 0.5, 1.8), 1.8, np.eye(3), 5, 3, False)


def test_each_marker_array_clears_every_namespace_and_gives_text_a_space_width():
    clear, *drawn = Markers(GRID, [])(make.header(1, "world"), [track(7)], [], blind=True).markers
    # RViz deletes everything only if the namespace is empty.
    assert (clear.action, clear.ns) == (Marker.DELETEALL, "")
    # It reports an error for a namespace and id that come twice.
    assert len({(m.ns, m.id) for m in (clear, *drawn)}) == 1 + len(drawn)
    texts = [m for m in drawn if m.type == Marker.TEXT_VIEW_FACING]
    assert len(texts) == 2
    assert all(0 < m.scale.x < m.scale.z for m in texts)


def test_track_frames_come_round_again_and_a_lasting_track_keeps_its_own():
    used = set()
    for number in range(6, 1000):
        frames = frame_numbers([track(number), track(5)])
        assert frames[5].id == 5
        assert len(frames) == 2 or number % 100 == 5
        used |= set(frames)
    assert len(used) == 100


@pytest.mark.parametrize(
    "variable",
    [
        "FASTDDS_BUILTIN_TRANSPORTS",
        "FASTDDS_DEFAULT_PROFILES_FILE",
        "FASTRTPS_DEFAULT_PROFILES_FILE",
    ],
)
def test_our_profile_yields_to_the_transports_of_a_site(variable, monkeypatch):
    monkeypatch.setattr("os.environ", {})
    assert list(dds.environment().values()) == [str(dds.PROFILE)]
    monkeypatch.setattr("os.environ", {variable: "theirs"})
    assert dds.environment() == {}


def test_the_check_of_clouds_fails_an_empty_room_a_filled_room_and_a_ghost():
    everything = GRID.centres(np.argwhere(np.ones(GRID.shape)))

    def column(x, y):
        return everything[np.hypot(everything[:, 0] - x, everything[:, 1] - y) < 0.2]

    people = [np.array([1, 1, 0.9])]
    assert holds_everybody(column(1, 1), people, 0.1)
    for wrong in (everything[:0], everything, np.vstack([column(1, 1), column(3, 3)])):
        assert not holds_everybody(wrong, people, 0.1)
