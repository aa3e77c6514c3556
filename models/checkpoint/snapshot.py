"""A model's state in one round, held in memory. Restoring it costs little more than copying its arrays."""

from typing import cast

from ..mesa_adapter.array_model import ArrayModel
from ..parameters.common import Parameters
from .copying import CopyArguments, get_copy_arguments
from .deserialization import restore_model
from .value_codec import Arrays

_OVERHEAD_BYTES = 2000


class Snapshot:
    """An immutable copy of a model's state. Any model with the same parameters, seed and changes can restore it."""

    def __init__(self, model: ArrayModel) -> None:
        self.round = model.round
        self._changes = tuple(model.change_log)
        self._copy_arguments: CopyArguments | None = None
        if model.is_unmodified:
            self._arrays = _copy_arrays(model._get_state_arrays())
        else:  # user code may keep state outside the arrays
            self._copy_arguments = get_copy_arguments(model)
            checkpoint = self._copy_arguments.checkpoint
            self._arrays = checkpoint.arrays = _copy_arrays(checkpoint.arrays)
        array_bytes = sum(array.nbytes for array in self._arrays.values())
        self.byte_count = array_bytes + 8 * len(self._changes) + _OVERHEAD_BYTES

    def restore[M: ArrayModel](self, model: M, parameters: Parameters) -> M:
        """Return a model in this state, reusing `model` if possible. `parameters` are those of the snapshot's round."""
        if self._copy_arguments:
            return cast(M, restore_model(*self._copy_arguments))
        if parameters is not model.parameters:
            model._store_parameters(parameters)
            model._apply_parameters(list(vars(parameters)))
        for name, target in model._get_state_arrays().items():
            target[...] = self._arrays[name]
        model.change_log[:] = self._changes
        model._fault = None
        model._set_round(self.round)
        model._finish_loading(())
        return model


def _copy_arrays(arrays: Arrays) -> Arrays:
    return {name: array.copy(order="K") for name, array in arrays.items()}
