"""Encodes user-defined values as JSON and arrays, so that a checkpoint can hold them without a pickle."""

import inspect
import random
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...agents.player import Player
from ...errors import CooplabError
from ...rules.actions import Action
from ..mesa_adapter.array_model import ArrayModel

type Json = Any
type Arrays = dict[str, NDArray[Any]]
type CodeObjects = list[object]
"""The functions and classes that an in-memory copy refers to by index. A file cannot hold them."""

_SEQUENCE_TYPES: dict[str, type] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset, "deque": deque}
_MAPPING_TYPES: dict[str, type] = {"dict": dict, "Counter": Counter}
_BIT_GENERATOR_NAMES = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


class UnencodableValue(Exception):
    """A value cannot be stored in a checkpoint. The message describes the value."""


@contextmanager
def translate_encoding_errors(subject: str, hint: str) -> Iterator[None]:
    try:
        yield
    except UnencodableValue as error:
        raise CooplabError(f"cannot save {subject}: a checkpoint cannot hold {error}; {hint}") from None


class Encoder:
    """Encodes any value other than a JSON scalar as `{tag: content}`. A repeated object becomes a reference."""

    def __init__(self, model: ArrayModel | None, arrays: Arrays, code_objects: CodeObjects | None) -> None:
        self._model, self._arrays, self._code_objects = model, arrays, code_objects
        self._state_arrays = list(arrays.values())
        self._visited: dict[int, tuple[int, object]] = {}
        """The reference number of each encoded object, keyed by `id`, with the object so that its `id` is not reused.
        """

    def encode(self, value: object) -> Json:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) in self._visited:
            reference, _ = self._visited[id(value)]
            return {"same": reference}
        try:
            encoded = self._encode_object(value)
        except RecursionError:
            raise UnencodableValue("a container that contains itself") from None
        if not isinstance(value, tuple | np.generic | Action):  # the identity of an immutable value does not matter
            encoded["number"] = len(self._visited)
            self._visited[id(value)] = encoded["number"], value
        return encoded

    def _encode_object(self, value: Any) -> dict[str, Json]:
        type_name = type(value).__name__
        if type(value) in _SEQUENCE_TYPES.values():
            options = {"maxlen": value.maxlen} if type_name == "deque" else {}
            return {type_name: [self.encode(item) for item in value], **options}
        if type(value) in _MAPPING_TYPES.values():
            return {type_name: [[self.encode(key), self.encode(item)] for key, item in value.items()]}
        if isinstance(value, Action):
            return {"action": int(value)}
        if (type(value) is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
            return self._encode_array(value)
        if type(value) is random.Random:
            version, state_words, next_gaussian = value.getstate()
            return {"random": [version, self.encode(np.array(state_words, np.uint32)), next_gaussian]}
        if type(value) is np.random.Generator and type(value.bit_generator).__name__ in _BIT_GENERATOR_NAMES:
            return {"generator": self.encode(value.bit_generator.state)}
        if value is self._model:
            return {"member": None}
        if isinstance(value, Player) and self._model is not None and self._model.seats[value.index] is value:
            return {"member": value.index}
        if inspect.ismethod(value) and _is_user_method(value.__self__, value.__name__):
            if getattr(value.__self__, value.__name__, None) == value:
                return {"method": [self.encode(value.__self__), value.__name__]}
        elif self._code_objects is not None and (inspect.isfunction(value) or inspect.isclass(value)):
            self._code_objects.append(value)
            return {"code": len(self._code_objects) - 1}
        raise UnencodableValue("a function" if callable(value) else f"a {type_name}")

    def _encode_array(self, value: NDArray[Any] | np.generic) -> dict[str, Json]:
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            return {"scalar": [value.dtype.str, value.item()]}
        if any(np.may_share_memory(value, state_array) for state_array in self._state_arrays):
            raise UnencodableValue("a view of the players' arrays")
        array_name = f"own/{len(self._arrays)}"
        self._arrays[array_name] = np.array(value)
        return {"array": array_name}


class Decoder:
    """Decodes an `Encoder`'s values in any order. References are resolved in `document`, which contains them all."""

    def __init__(self, model: ArrayModel | None, arrays: Arrays, code_objects: CodeObjects, document: Json) -> None:
        self._model, self._arrays, self._code_objects, self._document = model, arrays, code_objects, document
        self._objects: dict[int, object] = {}

    def decode(self, encoded: Json) -> Any:
        if not isinstance(encoded, dict):
            return encoded
        reference = encoded.get("same", encoded.get("number"))
        if reference is None:
            return self._decode_object(encoded)
        if reference not in self._objects:
            definition = _find_definition(self._document, reference) if "same" in encoded else encoded
            self._objects[reference] = self._decode_object(definition)
        return self._objects[reference]

    def _decode_object(self, encoded: Json) -> object:
        tag, content = next(iter(encoded.items()))
        match tag:
            case "deque":
                return deque(map(self.decode, content), encoded["maxlen"])
            case _ if tag in _SEQUENCE_TYPES:
                return _SEQUENCE_TYPES[tag]([self.decode(item) for item in content])
            case _ if tag in _MAPPING_TYPES:
                return _MAPPING_TYPES[tag]({self.decode(key): self.decode(item) for key, item in content})
            case "random":
                version, state_words, next_gaussian = content
                generator = random.Random()
                generator.setstate((version, tuple(self.decode(state_words).tolist()), next_gaussian))
                return generator
            case "generator":
                return _create_generator(self.decode(content))
            case "method":
                owner, method_name = self.decode(content[0]), content[1]
                if not _is_user_method(owner, method_name):  # a file must not be able to call built-in methods
                    raise ValueError(f"{method_name} is not a method of a user's subclass")
                return getattr(owner, method_name)
            case "member" if self._model is not None:
                return self._model if content is None else self._model.seats[content]
            case "scalar":
                dtype, value = content
                return np.dtype(dtype).type(value)
            case "array":
                return self._arrays[content].copy()
            case "code":
                return self._code_objects[content]
            case "action":
                return Action(content)
        raise ValueError(f"unexpected tag {tag!r}")


def _create_generator(state: dict[str, Any]) -> np.random.Generator:
    name = state["bit_generator"]
    if name not in _BIT_GENERATOR_NAMES:
        raise ValueError(f"unknown bit generator {name!r}")
    bit_generator = getattr(np.random, name)()
    bit_generator.state = state
    return np.random.Generator(bit_generator)


def _is_user_method(owner: object, name: str) -> bool:
    """Return whether a user's subclass of the model or agent `owner` has added the member `name`."""
    builtin_class = getattr(owner, "_builtin_class", None)
    return builtin_class is not None and not hasattr(builtin_class, name) and hasattr(type(owner), name)


def _find_definition(node: Json, reference: int) -> Json:
    """Return the encoded object below `node` whose number is `reference`, or None."""
    if isinstance(node, dict):
        if node.get("number") == reference:
            return node
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        if definition := _find_definition(child, reference):
            return definition
    return None
