"""Frozen dataclasses as JSON and back. Reading checks every type and runs no code.

JSON has no infinity or NaN: keep such values in arrays, or use None.
"""

import base64
from typing import Any, TypeVar

import msgspec
import numpy as np

from latticedb.errors import InputError

T = TypeVar("T")


def to_builtins(value: object) -> Any:
    """The value as dictionaries, lists, text and numbers."""
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=_encode_array))


def from_builtins(kind: type[T], data: object) -> T:
    """The value of type `kind` that `to_builtins` turned into `data`."""
    try:
        return msgspec.convert(data, kind, dec_hook=_decode_array)
    except msgspec.ValidationError as error:
        raise InputError(f"The stored data is damaged: {error}.") from error


def _encode_array(value: object) -> object:
    """A NumPy scalar as a number, and an array as its type, shape and bytes, written as Base64."""
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise TypeError(f"{type(value).__name__} is not plain data")
    return {"dtype": value.dtype.str, "shape": value.shape, "data": value.tobytes()}


def _decode_array(kind: type, data: Any) -> object:
    """The inverse of `_encode_array`. Only booleans, integers and floats are accepted."""
    if not isinstance(data, dict) or data.keys() != {"dtype", "shape", "data"}:
        raise ValueError("Expected an array")
    dtype = np.dtype(data["dtype"])
    if dtype.kind not in "biuf":
        raise ValueError("Expected an array of numbers")
    return np.frombuffer(base64.b64decode(data["data"]), dtype).reshape(data["shape"]).copy()
