"""GeoJSON, GeoParquet and CSV, written row by row."""

import json
import struct
from collections.abc import Callable, Iterable
from dataclasses import fields
from itertools import batched
from operator import attrgetter
from pathlib import Path
from typing import get_args, get_type_hints

import msgspec

from dhn_edge.errors import OutputError
from dhn_edge.files import replacing, write_csv
from dhn_edge.survey.records import MappedSign

type Writer = Callable[[Path, Iterable[MappedSign]], None]

SCHEMA_VERSION = 1
_COLUMNS = [field.name for field in fields(MappedSign)]
_ROWS_PER_GROUP = 50_000


def writer_for(path: Path) -> Writer:
    writers = {".geojson": _geojson, ".json": _geojson, ".parquet": _parquet, ".geoparquet": _parquet, ".csv": _csv}
    if path.suffix.lower() not in writers:
        raise OutputError(f"cannot tell the format of {path}; end its name with .geojson, .parquet or .csv")
    return writers[path.suffix.lower()]


def _geojson(path: Path, signs: Iterable[MappedSign]) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(b'{"type":"FeatureCollection","schema":%d,"features":[' % SCHEMA_VERSION)
        for index, sign in enumerate(signs):
            point = (
                None if sign.longitude is None else {"type": "Point", "coordinates": (sign.longitude, sign.latitude)}
            )
            file.write(b",\n" if index else b"\n")
            file.write(msgspec.json.encode({"type": "Feature", "geometry": point, "properties": sign}))
        file.write(b"\n]}\n")


def _csv(path: Path, signs: Iterable[MappedSign]) -> None:
    def row(sign: MappedSign) -> list[object]:
        point = None if sign.longitude is None else f"POINT ({sign.longitude} {sign.latitude})"
        return [*(str(cell).lower() if isinstance(cell, bool) else cell for cell in attrgetter(*_COLUMNS)(sign)), point]

    write_csv(path, [*_COLUMNS, "WKT"], map(row, signs))  # GDAL takes a column of that name for the geometry


def _parquet(path: Path, signs: Iterable[MappedSign]) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    types = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), str: pa.string()}
    columns = [(name, types[(*get_args(hint), hint)[0]]) for name, hint in get_type_hints(MappedSign).items()]
    # With no "crs", GeoParquet means longitude and latitude on WGS 84.
    geometry = {"geometry": {"encoding": "WKB", "geometry_types": ["Point"]}}
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": geometry}
    schema = pa.schema([*columns, ("geometry", pa.binary())], {"geo": json.dumps(geo), "schema": str(SCHEMA_VERSION)})
    with replacing(path) as scratch, scratch.open("wb") as file, ParquetWriter(file, schema) as writer:
        for group in batched(signs, _ROWS_PER_GROUP, strict=False):
            table = {name: [getattr(sign, name) for sign in group] for name in _COLUMNS}
            writer.write_table(pa.table(table | {"geometry": list(map(_well_known_binary, group))}, schema))


def _well_known_binary(sign: MappedSign) -> bytes | None:
    little_endian = point = 1
    return None if sign.longitude is None else struct.pack("<BIdd", little_endian, point, sign.longitude, sign.latitude)
