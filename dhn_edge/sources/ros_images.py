"""ROS's `Image` and `CompressedImage` as BGR pictures. A bag's messages and a node's have the same fields."""

import io
import re
from typing import Any

import cv2
import numpy as np
from PIL import Image

from dhn_edge.arrays import Bytes
from dhn_edge.errors import InputError
from dhn_edge.imaging.images import check_size, to_bgr
from dhn_edge.sources.capture import FRAME_RATE

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")

# The channels of each family of encodings, and the conversion to BGR. Each comes with 8 and with 16 bits.
_FAMILIES = {
    "bgr{}": (3, None),
    "rgb{}": (3, cv2.COLOR_RGB2BGR),
    "bgra{}": (4, cv2.COLOR_BGRA2BGR),
    "rgba{}": (4, cv2.COLOR_RGBA2BGR),
    "mono{}": (1, cv2.COLOR_GRAY2BGR),
    "{}uc1": (1, cv2.COLOR_GRAY2BGR),
    "{}uc3": (3, None),
    "{}uc4": (4, cv2.COLOR_BGRA2BGR),
    "bayer_rggb{}": (1, cv2.COLOR_BayerRGGB2BGR),
    "bayer_bggr{}": (1, cv2.COLOR_BayerBGGR2BGR),
    "bayer_gbrg{}": (1, cv2.COLOR_BayerGBRG2BGR),
    "bayer_grbg{}": (1, cv2.COLOR_BayerGRBG2BGR),
}
# Channels, bytes in a channel, conversion.
_PACKED = {
    **{
        family.format(bits): (channels, bits // 8, conversion)
        for family, (channels, conversion) in _FAMILIES.items()
        for bits in (8, 16)
    },
    **dict.fromkeys(("yuv422", "uyvy"), (2, 1, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, 1, cv2.COLOR_YUV2BGR_YUYV)),
}
_SEMI_PLANAR = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
_DEPTH = re.compile(r"\d+fc1|.*compresseddepth")
_DRIVER_CURE = "check the driver that publishes it"


class HeaderClock:
    """The times of one topic's messages: their header stamps, wherever the driver fills those in."""

    def __init__(self) -> None:
        self._stamp, self._received, self._time = -1.0, 0.0, 0.0

    def time_of(self, message: Any, received: float) -> float:
        stamp = header_time(message)
        if stamp == self._stamp:  # left at zero, or set only once
            self._time += received - self._received if received > self._received else 1 / FRAME_RATE
        else:
            self._time = stamp
        self._stamp, self._received = stamp, received
        return self._time


def header_time(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def holds_distances(message: Any) -> bool:
    """Depth in 16 bits is not told here, since grey cameras use the same encoding."""
    return bool(_DEPTH.match(_encoding_of(message)))


def message_to_bgr(message: Any) -> Bytes:
    if holds_distances(message):
        raise InputError(f"it holds distances ({_encoding_of(message)}), not pictures; name a camera's topic")
    try:
        return _decompress(message) if hasattr(message, "format") else _unpack(message)
    except cv2.error:
        raise InputError(f"its size is not possible in {_encoding_of(message)}; {_DRIVER_CURE}") from None


def _encoding_of(message: Any) -> str:
    return (message.format if hasattr(message, "format") else message.encoding).strip().lower()


def _unpack(message: Any) -> Bytes:
    encoding, width, height = _encoding_of(message), message.width, message.height
    if encoding not in _PACKED and encoding not in _SEMI_PLANAR:
        raise InputError(
            f"the encoding {message.encoding!r} is not supported; publish bgr8, rgb8, mono8, Bayer, YUV 4:2:2 or NV12"
        )
    if not (width and height):
        raise InputError(f"the picture is empty ({width}x{height}); {_DRIVER_CURE}")
    check_size(width, height)
    if encoding in _SEMI_PLANAR:
        # Drivers differ on whether `step` counts the colour plane's share.
        rows = height * 3 // 2
        step = message.step if len(message.data) >= message.step * rows else message.step * 2 // 3
        return cv2.cvtColor(_rows(message, rows, width, step), _SEMI_PLANAR[encoding])
    channels, size, conversion = _PACKED[encoding]
    pixels = _rows(message, height, width * channels * size, message.step)
    if size == 2:
        pixels = pixels[:, 0 if message.is_bigendian else 1 :: 2]  # the high bytes
    pixels = pixels.reshape(height, width, channels)
    return pixels.copy() if conversion is None else cv2.cvtColor(pixels, conversion)


def _rows(message: Any, count: int, length: int, step: int) -> Bytes:
    """The message's rows of bytes, without their padding."""
    data, step = np.frombuffer(message.data, np.uint8), step or length
    if step < length or len(data) < count * step:
        raise InputError(
            f"{len(data)} bytes in rows of {step} do not hold {message.width}x{message.height} pixels "
            f"of {message.encoding}; {_DRIVER_CURE}"
        )
    return data[: count * step].reshape(count, step)[:, :length]


def _decompress(message: Any) -> Bytes:
    try:
        with Image.open(io.BytesIO(message.data)) as picture:
            image = to_bgr(picture)
    except InputError:
        raise
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        raise InputError(
            f"its data ({message.format!r}) is not a whole JPEG or PNG picture; publish one of those, or a raw Image"
        ) from None
    # image_transport writes "<the camera's encoding>; <codec> compressed <what the codec was given as BGR>".
    original, _, stored = _encoding_of(message).partition(";")
    if original.startswith("bayer") and original in _PACKED and "compressed bgr" not in stored:
        return cv2.cvtColor(image[..., 0], _PACKED[original][2] or 0)
    return cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if "compressed rgb" in stored else image
