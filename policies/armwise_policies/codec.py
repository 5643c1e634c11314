"""Learned state as bytes: MessagePack, with arrays and registered dataclasses as extension types."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import msgpack
import numpy as np

_ARRAY, _RECORD = 1, 2
_classes: dict[str, type] = {}
_names: dict[type, str] = {}

Class = TypeVar("Class", bound=type)


def stored(name: str) -> Callable[[Class], Class]:
    """Let a dataclass be stored. The name and the field names are part of the storage format.

    Fields hold None, numbers, text, bytes, numeric arrays, stored dataclasses, and lists or dicts of those.
    A tuple comes back as a list. Fields with `init=False` are caches, and are left out.
    """

    def register(cls: Class) -> Class:
        _classes[name], _names[cls] = cls, name
        return cls

    return register


def stored_name(cls: type) -> str:
    return _names[cls]


def encode(value: Any) -> bytes:
    packed: bytes = msgpack.packb(value, default=_to_extension)
    return packed


def decode(data: bytes) -> Any:
    return msgpack.unpackb(data, ext_hook=_from_extension, strict_map_key=False)


def _to_extension(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return msgpack.ExtType(_ARRAY, encode([value.dtype.str, value.shape, value.tobytes()]))
    kept = {each.name: getattr(value, each.name) for each in fields(value) if each.init}
    return msgpack.ExtType(_RECORD, encode([_names[type(value)], kept]))


def _from_extension(code: int, data: bytes) -> Any:
    if code == _ARRAY:
        dtype, shape, raw = decode(data)
        return np.frombuffer(raw, dtype).reshape(shape).copy()
    name, kept = decode(data)
    return _classes[name](**kept)
