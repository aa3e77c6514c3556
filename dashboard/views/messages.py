"""The encoding of a message to the page. `decodeMessage` in connection.js reverses it."""

import numpy as np

type Message = dict[str, object]
"""JSON values, NumPy arrays and bytes. The keys are in camel case, because JavaScript reads them."""

_ARRAY_TYPES = {"u1": "Uint8Array", "<u4": "Uint32Array", "<f8": "Float64Array"}


def extract_buffers(value: object, buffers: list[bytes]) -> object:
    """Replace each array and bytes object in `value` by a reference into `buffers`, which are sent as binary."""
    if isinstance(value, dict):
        return {key: extract_buffers(item, buffers) for key, item in value.items()}
    if isinstance(value, list):
        return [extract_buffers(item, buffers) for item in value]
    if isinstance(value, bytes):
        buffers.append(value)
        return {"bufferIndex": len(buffers) - 1, "arrayType": "Uint8Array"}
    if isinstance(value, np.ndarray):
        dtype = "u1" if value.dtype == np.uint8 else "<u4" if value.dtype.kind in "iu" else "<f8"
        buffers.append(value.astype(dtype).tobytes())
        column_count = value.shape[1] if value.ndim == 2 else 0
        return {"bufferIndex": len(buffers) - 1, "arrayType": _ARRAY_TYPES[dtype], "columnCount": column_count}
    return value
