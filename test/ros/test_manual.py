"""docs/nodes.md lists what a running graph offers."""

import re
from pathlib import Path

from ros.site import Site
from ros.support import Feeder, small_room

PAGE = Path(__file__).parents[2] / "docs" / "nodes.md"


def test_the_manual_lists_every_topic_and_service(tmp_path):
    rows = re.findall(r"^\| `([\w<>/]+)` \| `(\w+/\w+)` \|", PAGE.read_text("utf-8"), re.MULTILINE)
    listed = {(name.replace("<camera>", "cam1"), kind) for name, kind in rows}
    with Site() as site:
        Feeder(site, tmp_path, small_room(2)).start()
        site.wait(lambda: site.node.count_services("/fg3d/cam1/find_still_objects"))
        offers = [*site.node.get_topic_names_and_types(), *site.node.get_service_names_and_types()]
    offered = {
        (name.removeprefix("/fg3d/"), re.sub("/(msg|srv)", "", kinds[0]))
        for name, kinds in offers
        if re.fullmatch(r"/fg3d/(cam1/)?[a-z]\w*", name)
    }
    assert offered | {("detections", "vision_msgs/Detection3DArray")} == listed
