"""ROS 1 and ROS 2 bags, through `rosbags`, which needs no ROS."""

import logging
import os
import re
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from dhn_edge.errors import InputError, SourceError
from dhn_edge.imaging.frames import Frame
from dhn_edge.imaging.images import natural_order
from dhn_edge.sources.bag_files import BagPath, is_unfinished
from dhn_edge.sources.capture import Capture
from dhn_edge.sources.ros_images import IMAGE_TYPES, HeaderClock, holds_distances, message_to_bgr

_log = logging.getLogger("dhn_edge")

_ROS1_SUFFIXES = (".bag", ".bag.active")
_SUFFIXES = (*_ROS1_SUFFIXES, ".mcap", ".db3")
_METADATA = "metadata.yaml"
_PART = re.compile(r"[^.].*_\d+\.(mcap|db3)")


def find_bag(source: object) -> tuple[Path, str | None] | None:
    """The bag and the topic that "drive.bag" or "drive.bag:/camera/image" names, or None for any other source."""
    if not isinstance(source, str | os.PathLike):
        return None
    location = os.fspath(source)
    if os.path.exists(location):  # noqa: PTH110 - Path would take "" for the current folder
        return (Path(location), None) if _is_bag(Path(location)) else None
    path, _, topic = location.rpartition(":")
    return (Path(path), topic or None) if path and _is_bag(Path(path)) else None


class Bag:
    """An open bag of any kind. It reads the messages that ROS itself defines, such as `sensor_msgs`."""

    def __init__(self, path: Path, readers: list[Any], is_ros1: bool):
        from rosbags.typesys import Stores, get_typestore

        # Not the definitions in the bag: older bags have none, and a faulty one of another topic would refuse them all.
        types = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.LATEST)
        self._deserialize = types.deserialize_ros1 if is_ros1 else types.deserialize_cdr
        self._path, self._readers = path, readers

    def topics(self, *types: str) -> dict[str, int]:
        """The topics that hold messages of these types, such as "sensor_msgs/msg/NavSatFix", and how many."""
        counts = Counter[str]()
        for reader in self._readers:
            for connection in reader.connections:
                if connection.msgtype in types and connection.msgcount:
                    counts[connection.topic] += connection.msgcount
        return dict(sorted(counts.items()))

    def messages(self, topic: str) -> Generator[tuple[float, Any]]:
        """Each message that can be read, with the Unix time of its recording, and then an error if any could not."""
        from rosbags.serde import SerdeError

        whole, stated, detail = 0, 0, ""
        try:
            for reader in self._readers:
                wanted = [connection for connection in reader.connections if connection.topic == topic]
                stated += sum(connection.msgcount for connection in wanted)
                for connection, nanoseconds, data in reader.messages(wanted) if wanted else ():
                    with suppress(SerdeError):
                        yield nanoseconds / 1e9, self._deserialize(data, connection.msgtype)
                        whole += 1
        except Exception as error:  # damage surfaces as the errors of zstd, lz4, bz2, SQLite and struct too
            detail = f" ({_one_line(error)})"
        outcome = f"{whole} messages of {topic} were read, and the rest could not be"
        if any(map(is_unfinished, self._path.iterdir() if self._path.is_dir() else [self._path])):
            raise SourceError(f"{self._path} is cut off: {outcome}")
        if detail or whole < stated:
            raise SourceError(f"{self._path} is damaged: {outcome}{detail}; copy it again")


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """`path` is a ROS 1 file, a ROS 2 folder, or one MCAP or SQLite file."""
    try:
        from rosbags import rosbag1, rosbag2
    except ModuleNotFoundError as error:
        raise SourceError(f'{path} is a bag, which needs {error.name}; run `pip install ".[ros]"`') from None
    path = path.parent if path.name == _METADATA else path
    is_ros1 = path.is_file() and path.name.lower().endswith(_ROS1_SUFFIXES)
    with ExitStack() as cleanup:
        try:
            readers = [rosbag1.Reader(path)] if is_ros1 else [rosbag2.Reader(BagPath(part)) for part in _parts(path)]
            opened = [cleanup.enter_context(reader) for reader in readers]
        except Exception as error:  # as in `Bag.messages`
            repair = "`rosbag reindex`" if is_ros1 else "`ros2 bag reindex` or `mcap recover`"
            raise SourceError(
                f"cannot open the bag {path} ({_one_line(error)}); copy it again, or mend it with {repair}"
            ) from None
        yield Bag(path, opened, is_ros1)


def topics_to_split(path: Path) -> list[str]:
    """The cameras' topics, if the bag has several image topics."""
    with open_bag(path) as bag:
        if len(topics := list(bag.topics(*IMAGE_TYPES))) < 2:
            return []
        cameras = [topic for topic in topics if not _is_depth(bag, topic)] or topics
    if left_out := [topic for topic in topics if topic not in cameras]:
        _log.warning("%s: leaving out %s, which holds distances, not pictures", path, ", ".join(left_out))
    return cameras


def stated_frames(path: Path, topic: str | None) -> int:
    with open_bag(path) as bag:
        topics = bag.topics(*IMAGE_TYPES)
    return topics[_choose(path, list(topics), topic)]


def read_bag(path: Path, topic: str | None) -> Generator[Capture]:
    """Every picture that can be read, at its header stamp, and then an error if any could not."""
    clock, count, bad, first_cause = HeaderClock(), 0, 0, ""
    with open_bag(path) as bag:
        topic = _choose(path, list(bag.topics(*IMAGE_TYPES)), topic)
        for received, message in bag.messages(topic):
            count += 1
            try:
                yield Capture(Frame(message_to_bgr(message)), clock.time_of(message, received))
            except InputError as error:
                bad, first_cause = bad + 1, first_cause or str(error)
    if bad:
        raise SourceError(f"{path}:{topic}: {bad} of {count} pictures could not be read; the first: {first_cause}")


def _is_bag(path: Path) -> bool:
    try:
        if path.name == _METADATA:
            return b"rosbag2_bagfile_information" in path.read_bytes()
        if path.is_dir():
            return _is_bag(path / _METADATA) or bool(_numbered_parts(path))
    except OSError:
        return False
    return path.is_file() and path.name.lower().endswith(_SUFFIXES)


def _parts(path: Path) -> list[Path]:
    # A recorder that is killed leaves its files without the metadata.
    return _numbered_parts(path) if path.is_dir() and not _is_bag(path / _METADATA) else [path]


def _numbered_parts(folder: Path) -> list[Path]:
    return sorted((path for path in folder.iterdir() if _PART.fullmatch(path.name)), key=natural_order)


def _choose(path: Path, topics: list[str], wanted: str | None) -> str:
    if not topics:
        raise SourceError(f"{path} holds no Image or CompressedImage; pass a bag in which a camera was recorded")
    matches = [topic for topic in topics if wanted is None or topic.strip("/") == wanted.strip("/")]
    if len(matches) != 1:
        fault = f"has no pictures on {wanted}" if wanted else "has several image topics"
        raise SourceError(f"{path} {fault}; name one of {', '.join(topics)}, as in {path}:{topics[0]}")
    return matches[0]


def _is_depth(bag: Bag, topic: str) -> bool:
    try:
        with closing(bag.messages(topic)) as messages:
            return holds_distances(next(messages)[1])
    except SourceError, StopIteration:
        return False  # reading the topic reports the damage


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".") or type(error).__name__
