"""Robots' descriptions and states from a bag."""

from collections import deque
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from statistics import median

from fg_core.errors import InputError
from fg_core.robots import Robots
from fg_core.robots.robot import DESCRIPTION, TF_STATIC_TOPIC, TRANSFORMS
from fg_core.robots.transforms import stamp_seconds
from fg_core.validation import suggestion
from fg_tools.bags.reader import Bag
from fg_tools.sources.footage import Footage, Shots

_AHEAD_S = 3.0
"""States are read this far ahead of the images, as their topics are not in the order of stamps."""
_RECENT_STAMPS = 9
"""The reader's place is the median of these, so that one publisher's wrong clock does no harm."""


def with_robot_states(footage: Footage, path: str | None, robots: Robots) -> Footage:
    """The footage, which now gives `robots` their messages from the bag before each set."""
    topics = robots.topics
    if not topics:
        return footage
    if path is None:
        raise InputError(
            f"the robots need {', '.join(topics)}: give a bag, run live, or give files in the rig"
        )
    bag = Bag(path)
    try:
        _check_topics(bag, topics)
        constant = [t for t, kind in topics.items() if kind == DESCRIPTION or t == TF_STATIC_TOPIC]
        for topic, _, message in bag.messages(constant) if constant else ():
            if message is not None:
                robots.receive(topic, message)
    except InputError:
        bag.close()
        raise
    changing = {t: kind for t, kind in robots.topics.items() if t not in constant}
    return replace(footage, sets=_fed(footage, bag, changing, robots))


def _check_topics(bag: Bag, topics: dict[str, str]) -> None:
    for topic, kind in topics.items():
        found = bag.topics(kind)
        # A fixed robot needs only /tf_static, and a robot with no joints may lack their topic.
        if topic not in found and not (kind == TRANSFORMS and found):
            advice = suggestion(topic, found) if found else f"It has no {kind} at all."
            raise InputError(f"{bag.path} has no topic {topic} for the robots. {advice}")


def _fed(
    footage: Footage, bag: Bag, topics: dict[str, str], robots: Robots
) -> Generator[Shots, None, None]:
    ahead_s = _AHEAD_S - min(robot.entry.time_offset_s for robot in robots)
    messages, recent = bag.messages(topics), deque[float](maxlen=_RECENT_STAMPS)
    with closing(bag), closing(footage.sets):
        for shots in footage.sets:
            while topics and not (recent and median(recent) > shots.time_s + ahead_s):
                topic, _, message = next(messages, ("", 0, None))
                if not topic:
                    break
                if message is not None:
                    robots.receive(topic, message)
                    stamped = message.transforms if topics[topic] == TRANSFORMS else [message]
                    recent.extend(map(stamp_seconds, stamped[:1]))
            yield shots
