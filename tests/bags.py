"""Writing bags, as ROS 1 and ROS 2 record them."""

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

KINDS = ("ros1", "mcap", "sqlite")
START = 1_700_000_000


def image(pixels, encoding="bgr8", padding=0, height=None, **changes):
    """The type and fields of an `Image` whose rows are those of `pixels`."""
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    fields = {
        "height": height or pixels.shape[0],
        "width": pixels.shape[1],
        "encoding": encoding,
        "is_bigendian": int(pixels.dtype.byteorder == ">"),
        "step": rows.shape[1],
        "data": rows.ravel(),
    }
    return "sensor_msgs/msg/Image", fields | changes


def compressed(pixels, label="jpeg", suffix=".jpg"):
    return "sensor_msgs/msg/CompressedImage", {"format": label, "data": cv2.imencode(suffix, pixels)[1].ravel()}


def write_bag(path, kind, messages, compression=None):
    """`messages` are (topic, header stamp, (type, fields)). They are recorded 0.1 s apart, a day after `START`."""
    is_ros1 = kind == "ros1"
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.LATEST)
    if is_ros1:
        path = path.with_name(f"{path.name}.bag")
        writer = rosbag1.Writer(path)
    else:
        plugin = rosbag2.StoragePlugin.MCAP if kind == "mcap" else rosbag2.StoragePlugin.SQLITE3
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
    if compression:
        writer.set_compression(*compression)
    connections = {}
    with writer:
        for index, (topic, seconds, (name, fields)) in enumerate(messages):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=store)
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(round(seconds * 1e9), 10**9))
            header = store.types["std_msgs/msg/Header"](*[index] * is_ros1, stamp, "camera")
            data = (store.serialize_ros1 if is_ros1 else store.serialize_cdr)(store.types[name](header, **fields), name)
            writer.write(connections[topic], (START + 86_400) * 10**9 + index * 10**8, data)
    return path
