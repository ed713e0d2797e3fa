"""Record batches, valid or not. Checksums and codecs come from the system's libraries."""

import ctypes
import gzip
import io
import struct
from typing import NamedTuple

from support import KIB, now_ms
from support.wire import framed, read_varint, varint

CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
CHECKED_POSITION = 21
HEADER = struct.Struct(">qiibIhiqqqhii")
LOG_APPEND_TIME = 8
XERIAL_HEADER = b"\x82SNAPPY\0" + struct.pack(">ii", 1, 1)


class Record(NamedTuple):
    value: bytes | None
    key: bytes | None = None
    timestamp: int | None = None
    headers: tuple = ()
    offset: int | None = None


class Batch(NamedTuple):
    base_offset: int
    length: int
    leader_epoch: int
    magic: int
    checksum: int
    attributes: int
    last_offset_delta: int
    base_timestamp: int
    max_timestamp: int
    producer_id: int
    producer_epoch: int
    base_sequence: int
    record_count: int
    body: bytes

    @property
    def codec(self):
        return CODECS[self.attributes & 7]

    def records(self):
        assert self.codec == "none"
        stream = io.BytesIO(self.body)
        for _ in range(self.record_count):
            _read_signed(stream)
            stream.read(1)
            timestamp = self.base_timestamp + _read_signed(stream)
            offset = self.base_offset + _read_signed(stream)
            key, value = _read_sized(stream), _read_sized(stream)
            count = _read_signed(stream)
            headers = tuple((_read_sized(stream), _read_sized(stream)) for _ in range(count))
            yield Record(value, key, timestamp, headers, offset)


def _call(library, name, *arguments):
    function = getattr(ctypes.CDLL(library), name)
    function.restype = ctypes.c_size_t
    return function(*(ctypes.c_size_t(each) if type(each) is int else each for each in arguments))


def crc32c(data):
    return ~_call("libisal.so.2", "crc32_iscsi", data, len(data), 0xFFFFFFFF) & 0xFFFFFFFF


def compress(codec, data):
    """Also takes "xerial": snappy in the frames that Java writes."""
    if codec == "none":
        return data
    if codec == "gzip":
        return gzip.compress(data, 1)
    if codec == "xerial":
        blocks = (data[start : start + 32 * KIB] for start in range(0, len(data), 32 * KIB))
        return XERIAL_HEADER + b"".join(framed(compress("snappy", block)) for block in blocks)
    room = len(data) * 5 // 4 + KIB
    output = ctypes.create_string_buffer(room)
    if codec == "zstd":
        size = _call("libzstd.so.1", "ZSTD_compress", output, room, data, len(data), 1)
    elif codec == "lz4":
        independent_blocks = struct.pack("=ii48x", 4, 1)
        arguments = (output, room, data, len(data), independent_blocks)
        size = _call("liblz4.so.1", "LZ4F_compressFrame", *arguments)
    else:
        written = ctypes.c_size_t(room)
        _call("libsnappy.so.1", "snappy_compress", data, len(data), output, ctypes.byref(written))
        size = written.value
    return ctypes.string_at(output, size)


def _signed(number):
    return varint(number << 1 ^ number >> 63)


def _sized(data):
    return _signed(-1) if data is None else _signed(len(data)) + data


def _read_signed(stream):
    number = read_varint(stream)
    return number >> 1 ^ -(number & 1)


def _read_sized(stream):
    size = _read_signed(stream)
    return None if size < 0 else stream.read(size)


def _encode_record(record, index, timestamp_delta):
    parts = [b"\0", _signed(timestamp_delta), _signed(index)]
    parts += [_sized(record.key), _sized(record.value), _signed(len(record.headers))]
    parts += [_sized(name) + _sized(value) for name, value in record.headers]
    return _sized(b"".join(parts))


def batch(*records, codec="none", **overrides):
    """Takes records or bare values. `overrides` are fields of Batch, and the CRC covers them."""
    records = [each if isinstance(each, Record) else Record(each) for each in records]
    now = now_ms()
    times = [now if record.timestamp is None else record.timestamp for record in records]
    body = b"".join(
        _encode_record(record, index, times[index] - times[0])
        for index, record in enumerate(records)
    )
    fields = Batch(
        base_offset=0,
        length=0,
        leader_epoch=-1,
        magic=2,
        checksum=0,
        attributes=CODECS.index("snappy" if codec == "xerial" else codec),
        last_offset_delta=len(records) - 1,
        base_timestamp=times[0],
        max_timestamp=max(times),
        producer_id=-1,
        producer_epoch=-1,
        base_sequence=-1,
        record_count=len(records),
        body=compress(codec, body),
    )._replace(**overrides)
    checked = HEADER.pack(*fields[:-1])[CHECKED_POSITION:] + fields.body
    computed = {"length": HEADER.size - 12 + len(fields.body), "checksum": crc32c(checked)}
    return HEADER.pack(*fields._replace(**computed | overrides)[:-1]) + fields.body


def parse_batches(data):
    """Checks each CRC. A fetch may end in part of a batch, which is dropped."""
    found, start = [], 0
    while len(data) - start >= HEADER.size:
        header = HEADER.unpack_from(data, start)
        end = start + 12 + header[1]
        if end > len(data):
            break
        found.append(Batch(*header, data[start + HEADER.size : end]))
        assert found[-1].checksum == crc32c(data[start + CHECKED_POSITION : end])
        start = end
    return found


def values_in(data):
    return [record.value for each in parse_batches(data) for record in each.records()]
