"""What recordings say of their own time, place and lens: a video's tags and GPMF track, EXIF, and a bag's topics."""

import math
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from dhn_edge.errors import SourceError
from dhn_edge.sources.bags import Bag
from dhn_edge.sources.ros_images import HeaderClock, header_time
from dhn_edge.survey.positions.clocks import unix_time
from dhn_edge.survey.positions.fixes import Fixes, is_position

# The best first: Apple's tag has the zone, and survives edits that renew `creation_time`.
_TIME_TAGS = ("com.apple.quicktime.creationdate", "creation_time", "date")
_FULL_FRAME_DIAGONAL = math.hypot(36, 24)  # millimetres
_UNSTATED_DURATION = 3000.0  # seconds; a recorder that loses power does not write it
_NO_FIX = -1  # NavSatStatus


@dataclass(frozen=True)
class Metadata:
    start: float | None  # Unix time
    duration: float = 0.0
    fixes: Fixes | None = None  # in seconds from the start
    focal: float | None = None  # pixels
    direction: float | None = None  # a photograph's, in degrees clockwise from north


def video_metadata(path: Path) -> Metadata:
    import av

    try:
        with av.open(f"file:{path}") as container:
            streams = [stream.metadata for stream in container.streams.video]
            tags = {key.lower(): text for each in (*streams, container.metadata) for key, text in each.items()}
            duration = (container.duration or 0) / av.time_base or _UNSTATED_DURATION
            has_telemetry = "mp4" in container.format.name and len(container.streams.data) > 0
    except av.FFmpegError as error:
        raise SourceError(f"cannot open {path} ({error.strerror}); pass a whole video file") from None
    # A bare date or year is no time to match a log by.
    times = (unix_time(tags[key]) for key in _TIME_TAGS if ":" in tags.get(key, ""))
    metadata = Metadata(next(filter(None, times), None), duration)
    return _with_gpmf(path, metadata) if has_telemetry else metadata


def _with_gpmf(path: Path, metadata: Metadata) -> Metadata:
    from mapillary_tools.gpmf import gpmf_gps_filter, gpmf_parser

    try:
        with path.open("rb") as file:
            telemetry = gpmf_parser.extract_gopro_info(file)
    except Exception:  # the parser has no error of its own; the video may be whole, and its reader will say if not
        return metadata
    points = gpmf_gps_filter.remove_noisy_points(telemetry.gps) if telemetry and telemetry.gps else []
    if not points:
        return metadata
    # A GoPro writes local time into its tags. The satellites' time is UTC.
    start = next((point.epoch_time - point.time for point in points if point.epoch_time), metadata.start)
    return replace(metadata, start=start, fixes=Fixes.of((point.time, point.lon, point.lat) for point in points))


def photo_metadata(path: Path) -> Metadata:
    """Call it after the picture has been read, which also teaches Pillow its format."""
    with Image.open(path) as image:
        exif, diagonal = image.getexif(), math.hypot(*image.size)
        camera, gps = exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo)
    longitude = _degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef))
    latitude = _degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef))
    has_fix = is_position(longitude, latitude) and gps.get(GPS.GPSStatus) != "V"
    equivalent = _number(camera.get(Base.FocalLengthIn35mmFilm))
    direction = _number(gps.get(GPS.GPSImgDirection, gps.get(GPS.GPSTrack)))
    return Metadata(
        start=_photo_time(camera),
        fixes=Fixes.of([(0.0, longitude, latitude)]) if has_fix else None,
        focal=equivalent / _FULL_FRAME_DIAGONAL * diagonal if equivalent > 0 else None,
        direction=direction if math.isfinite(direction) else None,
    )


def _photo_time(camera: dict[int, Any]) -> float | None:
    taken, fraction, zone = (
        str(camera.get(tag, "")).strip("\0 ")
        for tag in (Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal)
    )
    return unix_time(f"{taken[:10].replace(':', '-')}{taken[10:]}.{fraction or 0}{zone.strip(':')}")


def _number(value: Any) -> float:
    try:
        return float(value)
    except TypeError, ValueError, ZeroDivisionError:
        return math.nan


def _degrees(parts: Any, hemisphere: Any) -> float:
    parts = parts if isinstance(parts, tuple) else (parts,)
    degrees = sum(_number(part) / 60**place for place, part in enumerate(parts))
    return -abs(degrees) if str(hemisphere).upper().startswith(("S", "W")) else degrees


def bag_metadata(bag: Bag, topic: str) -> Metadata:
    """For the camera on `topic`. Its `start` is the first picture's stamp, even if that counts from a boot."""
    clock, stamps = HeaderClock(), list[float]()
    with suppress(SourceError):  # reading the pictures reports the damage
        for received, message in bag.messages(topic):
            stamps[1:] = [clock.time_of(message, received)]
    duration = max(stamps[-1] - stamps[0], 0) if stamps else 0
    return Metadata(stamps[0] if stamps else None, duration, focal=_calibrated_focal(bag, topic))


def bag_log(bag: Bag) -> Fixes | None:
    """The fixes of the receiver that gave the most."""
    receivers = (_navsat_fixes(bag, topic) for topic in bag.topics("sensor_msgs/msg/NavSatFix"))
    return max(receivers, key=len, default=None) or None


def _navsat_fixes(bag: Bag, topic: str) -> Fixes:
    rows = []
    with suppress(SourceError):
        for received, fix in bag.messages(topic):
            if fix.status.status > _NO_FIX:
                rows.append((header_time(fix) or received, fix.longitude, fix.latitude))
    return Fixes.of(rows)


def _calibrated_focal(bag: Bag, topic: str) -> float | None:
    """From the `CameraInfo` in the camera's own namespace."""
    beside = [
        name for name in bag.topics("sensor_msgs/msg/CameraInfo") if topic.startswith(name.rpartition("/")[0] + "/")
    ]
    if not beside:
        return None
    with suppress(SourceError, StopIteration), closing(bag.messages(max(beside, key=len))) as messages:
        calibration = next(messages)[1]
        matrix = calibration.k if hasattr(calibration, "k") else calibration.K  # ROS 2, ROS 1
        return float(matrix[0]) / max(calibration.binning_x, 1) if matrix[0] > 0 else None
    return None
