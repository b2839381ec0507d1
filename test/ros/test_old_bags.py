"""The first release's evidence, played into today's fusion node."""

import numpy as np
import v1_bag
from rclpy.serialization import deserialize_message
from ros.site import LIVE, Site
from ros.support import STEP_NS, sets

from fg_core import messages
from fg_ros.interfaces import interface, make

EVIDENCE = "fg3d/msg/Evidence"


def test_old_evidence_gives_tracks_and_once_vouched_for_free_space():
    recorded = [
        (connection.topic, deserialize_message(data, interface(EVIDENCE)))
        for connection, data in v1_bag.records()
        if connection.msgtype == EVIDENCE
    ]
    with Site() as site:
        tracks = site.listen("/fg3d/tracks", "fg3d/msg/Tracks3D")
        publishers = {topic: site.publisher(topic, EVIDENCE) for topic, _ in recorded}
        site.start(*LIVE, v1_bag.FOLDER / "rig.yaml", *sets(), "--only=fusion", "--only=tracker")
        site.wait(lambda: all(p.get_subscription_count() for p in publishers.values()), 900)
        site.wait_for_graph([])

        def play(frames):
            for topic, message in frames:
                publishers[topic].publish(message)
            return site.answer(tracks, messages.stamp_ns(message))

        for start in range(0, len(recorded), 3):
            last = play(recorded[start : start + 3])
        [track] = messages.read_tracks_3d(last)
        np.testing.assert_allclose(track.position, v1_bag.EXPECTED["last_position"], atol=0.15)
        assert last.known_fraction == 0

        play_again = recorded[-3:]
        assert site.call("/fg3d/room_is_empty", "std_srvs/srv/Trigger").success
        for _, message in play_again:
            message.header.stamp = make.time(messages.stamp_ns(message) + 3 * STEP_NS)
        assert play(play_again).known_fraction > 0.5
