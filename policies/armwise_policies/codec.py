"""Learned state as bytes: MessagePack, in which an array or a record is a list that starts with a tag."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from typing import Any, TypeVar

import msgpack
import numpy as np

_ARRAY, _RECORD = msgpack.ExtType(1, b""), msgpack.ExtType(2, b"")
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
    packed: bytes = msgpack.packb(value, default=_tagged)
    return packed


def decode(data: bytes) -> Any:
    return msgpack.unpackb(data, ext_hook=_builder, list_hook=_built, strict_map_key=False)


def _tagged(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return [_ARRAY, value.dtype.str, value.shape, value.tobytes()]
    kind: type = type(value)
    return [_RECORD, _names[kind], {name: getattr(value, name) for name in _stored_fields(kind)}]


@cache
def _stored_fields(kind: type) -> list[str]:
    return [each.name for each in fields(kind) if each.init]


def _builder(tag: int, _: bytes) -> Callable[..., Any]:
    return _array if tag == _ARRAY.code else _record


def _built(items: list[Any]) -> Any:
    return items[0](*items[1:]) if items and callable(items[0]) else items


def _array(dtype: str, shape: list[int], raw: bytes) -> Any:
    return np.frombuffer(raw, dtype).reshape(shape).copy()


def _record(name: str, kept: dict[str, Any]) -> Any:
    return _classes[name](**kept)
