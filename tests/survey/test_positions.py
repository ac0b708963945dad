"""GPS logs, clocks, and the positions inside photographs, GoPro clips and bags."""

import struct
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from rosbags.typesys import Stores, get_typestore

from bags import KINDS, compressed, write_bag
from dhn_edge import DhnError
from dhn_edge.survey.positions.clocks import on_recordings_clock
from dhn_edge.survey.positions.fixes import Fixes
from dhn_edge.survey.positions.logs import read_log
from dhn_training.synthesis.drawing.drive import START, write_gpx
from helpers import ffmpeg, write
from surveys import assert_mapped, metres_off, nmea, sentence, short_drive, survey

DRIVE = short_drive()
MIDNIGHT = START + 14.5 * 3600
FIXES = [(MIDNIGHT - 1.5 + step, -70.6 + step / 1e4, -33.4) for step in range(4)]


def assert_fixes(fixes, wanted=FIXES):
    np.testing.assert_allclose(
        np.transpose([fixes.times, fixes.longitudes, fixes.latitudes]), wanted, rtol=0, atol=1e-6
    )


GPX_FORMS = {
    "plain": str.encode,
    "with a byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
    "Latin-1": lambda text: text.replace("UTF-8", "ISO-8859-1").replace("DHN", "Straße").encode("latin-1"),
    "version 1.0": lambda text: text.replace("1/1", "1/0").replace('"1.1"', '"1.0"').encode(),
    "no zone": lambda text: text.replace("Z<", "<").encode(),
    "a local zone": lambda text: (
        text.replace("01T23", "02T01").replace("02T00", "02T02").replace("Z<", "+02:00<").encode()
    ),
    "in segments": lambda text: text.replace("</trkpt>", "</trkpt></trkseg><trkseg>").encode(),
}


@pytest.mark.parametrize("form", GPX_FORMS)
def test_gpx(tmp_path, form):
    path = write_gpx(tmp_path / "log.gpx", [*reversed(FIXES), (MIDNIGHT + 9, 0, 0)])
    path.write_bytes(GPX_FORMS[form](path.read_text(encoding="utf-8")))
    assert_fixes(read_log(path))


NMEA_FORMS = {
    "RMC": nmea(FIXES),
    "several systems": nmea(FIXES, "GNRMC"),
    "stamped by a dashcam": [f"[1780356600{index}]{line}" for index, line in enumerate(nmea(FIXES))],
    "one date, after midnight": [*nmea(FIXES[:3], "GPGGA"), *nmea(FIXES[3:])],
    "one date, before midnight": [sentence("GPZDA,235958.00,01,06,2026,00,00"), *nmea(FIXES, "GPGGA")],
    "among rubbish": [
        sentence("GPRMC,,V,,,,,,,,,,N"),
        sentence("GPRMC,235950.00,V,4807.038,N,01131.000,E,,,010626,,,N"),
        sentence("GPGGA,235951.00,4807.038,N,01131.000,E,0,00,,,M,,M,,"),
        nmea([(MIDNIGHT + 5, 1, 2)])[0].replace(",N,", ",S,"),
        "$GSENSORD,0.1,-0.2,1.0",
        *nmea(FIXES),
        "$GPRMC,000003.00,A,33",
    ],
}


@pytest.mark.parametrize("form", NMEA_FORMS)
def test_nmea(tmp_path, form):
    assert_fixes(read_log(write(tmp_path / "log.nmea", "\r\n".join(NMEA_FORMS[form]))))


def test_a_log_with_no_date_takes_the_recordings(tmp_path):
    log = read_log(write(tmp_path / "log.nmea", "\n".join(nmea(FIXES, "GPGGA"))))
    assert on_recordings_clock(log, "log", MIDNIGHT, 2, 0).times.tolist() == [-1.5, -0.5, 0.5, 1.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<gpx><trk>", "not a readable GPX"),
        ('<gpx><trk><trkseg><trkpt lat="1" lon="2"/></trkseg></trk></gpx>', "times"),
    ],
)
def test_a_log_that_cannot_be_used_says_why(tmp_path, text, cause):
    with pytest.raises(DhnError, match=cause):
        read_log(write(tmp_path / "log.gpx", text))


@pytest.mark.parametrize(
    ("start", "advice"),
    [
        (7200, "time zone; try --clock-offset -7200$"),
        (-19_800, "time zone; try --clock-offset 19800$"),
        (60, "clock is wrong.* --clock-offset -60$"),  # stamped at its end
        (-9e6, "clock is wrong.* --clock-offset 9000000$"),
    ],
)
def test_clocks_that_do_not_overlap_get_their_likely_cause(start, advice):
    log = Fixes.of((START + second, 11, 48) for second in range(62))
    with pytest.raises(DhnError, match=f"do not overlap.*{advice}"):
        on_recordings_clock(log, "log.gpx", START + start, 60, 0)


def test_a_camera_on_local_time_keeps_its_rows_and_the_advised_offset_places_them(clip, output):
    write_gpx(clip.with_suffix(".gpx"), replace(DRIVE, start=START - 7200).fixes())
    wrong = survey(output, clip)
    assert wrong.status == 1
    assert all(word in wrong.messages for word in ("drive.mp4", "time zone", "--clock-offset -7200"))
    assert [(sign["label"], sign["longitude"]) for sign in wrong.signs] == [("stop", None)]
    right = survey(output, clip, "--clock-offset", -7200)
    assert_mapped(DRIVE.street, right.signs)
    assert right.signs[0]["utc"].startswith("2026-06-01T07:30:01")


def test_one_log_serves_clips_from_anywhere_in_it(clip, output):
    clip.with_suffix(".gpx").unlink()
    elsewhere = [(START - 900 + second, 10 + second / 1e4, 47) for second in range(600)]
    log = write(clip.parent.parent / "day.txt", "\n".join(nmea(elsewhere + DRIVE.fixes(5))))
    assert_mapped(DRIVE.street, survey(output, clip, "--gps", log).signs)


def test_a_clip_with_no_time_starts_with_the_log_of_its_stem(clip, output):
    ffmpeg("-i", clip, "-c", "copy", "-map_metadata", -1, bare := clip.with_name("DRIVE.MKV"))
    done = survey(output, bare)
    assert "no creation time" in done.messages
    assert_mapped(DRIVE.street, done.signs)


def test_a_recording_without_positions_gives_rows_without_geometry(clip, output):
    clip.with_suffix(".gpx").unlink()
    done = survey(output, clip)
    assert (done.status, [sign["label"] for sign in done.signs]) == (0, ["stop"])
    assert '"geometry":null' in output.read_text()


def photograph(path, drive, time, position=True, direction=True):
    exif = Image.Exif()
    camera, gps = exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo)
    camera[Base.FocalLengthIn35mmFilm] = round(drive.focal * 43.27 / np.hypot(*drive.size))
    camera[Base.DateTimeOriginal], camera[Base.OffsetTimeOriginal] = f"2026:06:01 11:30:{time:02}", "+02:00"
    longitude, latitude = drive.street.on_earth(drive.place(time))
    if position:
        gps[GPS.GPSLongitudeRef], gps[GPS.GPSLatitudeRef] = "EW"[longitude < 0], "NS"[latitude < 0]
        for tag, degrees in ((GPS.GPSLongitude, abs(longitude)), (GPS.GPSLatitude, abs(latitude))):
            gps[tag] = (int(degrees), int(degrees % 1 * 60), round(degrees * 3600 % 60, 4))
    if direction:
        gps[GPS.GPSImgDirection] = 40.0
    Image.fromarray(drive.frame(time)[..., ::-1]).save(path, exif=exif, quality=92)
    return path


def test_photographs_are_placed_by_the_signs_size_and_merged(tmp_path, output):
    street = type(DRIVE.street)([(30, 0)], DRIVE.street.signs, bearing=40, origin=(-70.6, -33.4))
    for time in (2, 3):
        photograph(tmp_path / f"{time}.jpg", replace(DRIVE, street=street, seconds=4, speeds=(6,)), time)
    [sign] = survey(output, tmp_path).signs
    assert_mapped(street, [sign])
    assert (sign["method"], sign["sightings"], sign["file"]) == ("size", 2, str(tmp_path / "3.jpg"))


def test_a_photograph_with_no_direction_has_a_circle_that_holds_the_sign(tmp_path, output):
    [sign] = survey(output, photograph(tmp_path / "a.jpg", DRIVE, 1, direction=False)).signs
    assert (sign["method"], sign["heading"]) == ("camera", None)
    assert (
        10 < metres_off(DRIVE.street, *DRIVE.street.signs, sign["longitude"], sign["latitude"]) < sign["uncertainty_m"]
    )


def test_a_photograph_takes_its_place_and_direction_from_a_log(clip, output):
    photo = photograph(clip.with_name("a.jpg"), DRIVE, 1, position=False, direction=False)
    assert_mapped(DRIVE.street, survey(output, photo, "--gps", clip.with_suffix(".gpx")).signs)


def klv(key, kind, size, payload):
    return key + kind + struct.pack(">BH", size, len(payload) // size) + payload + bytes(-len(payload) % 4)


def test_a_gopros_own_track_places_its_signs_and_sets_its_clock(clip, output):
    gopro, fixes = clip.with_name("GH010001.MP4"), DRIVE.fixes(10)
    with av.open(clip) as source, av.open(gopro, "w") as target:
        target.metadata["creation_time"] = "2026-06-01T11:30:00Z"  # local time, as a GoPro writes it
        video, data = target.add_stream_from_template(source.streams.video[0]), target.add_data_stream("bin_data")
        data.time_base = Fraction(1, 1000)
        for second in range(2):
            rows = (
                struct.pack(">5i", round(y * 1e7), round(x * 1e7), 0, 12, 12) for _, x, y in fixes[10 * second :][:10]
            )
            stream = (
                klv(b"GPSF", b"L", 4, struct.pack(">I", 3))
                + klv(b"GPSU", b"U", 16, b"26060109300%d.000" % second)
                + klv(b"SCAL", b"l", 4, struct.pack(">5i", 10**7, 10**7, 1, 1, 1))
                + klv(b"GPS5", b"l", 20, b"".join(rows))
            )
            packet = av.Packet(klv(b"DEVC", b"\0", 1, klv(b"STRM", b"\0", 1, stream)))
            packet.stream, packet.time_base = data, Fraction(1, 1000)
            packet.pts, packet.dts, packet.duration = 1000 * second, 1000 * second, 1000
            target.mux(packet)
        for packet in source.demux():
            if packet.size:
                packet.stream = video
                target.mux(packet)
    signs = survey(output, gopro).signs
    assert_mapped(DRIVE.street, signs)
    assert signs[0]["utc"].startswith("2026-06-01T09:30:01")


@pytest.mark.parametrize("kind", KINDS)
def test_a_bags_fixes_place_its_signs_once_whatever_its_cameras(tmp_path, output, kind):
    types = get_typestore(Stores.ROS1_NOETIC if kind == "ros1" else Stores.LATEST).types

    def fix(longitude, latitude, status=0):
        place = {"longitude": longitude, "latitude": latitude, "altitude": 0.0}
        errors = {"position_covariance": np.zeros(9), "position_covariance_type": 0}
        return "sensor_msgs/msg/NavSatFix", {
            "status": types["sensor_msgs/msg/NavSatStatus"](status, 1),
            **place,
            **errors,
        }

    pictures = [(START + step / 8, compressed(DRIVE.frame(step / 8))) for step in range(16)]
    messages = [(topic, *picture) for picture in pictures for topic in ("/left/image", "/right/image")]
    messages += [("/fix", time, fix(*place)) for time, *place in DRIVE.fixes(2)]
    messages += [("/fix", START + 1.2, fix(11.3501, 48.0502, status=-1))]
    (tmp_path / "bags").mkdir()
    write_bag(tmp_path / "bags" / "drive", kind, messages)
    done = survey(output, tmp_path / "bags", "--fov", 60)
    assert (done.status, done.signs[0]["sightings"]) == (0, 2)
    assert_mapped(DRIVE.street, done.signs)
