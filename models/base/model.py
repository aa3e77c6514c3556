"""The base class of all models: their results, figures and checkpoints."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, Self

import pandas as pd
from numpy.typing import ArrayLike

from ..checkpoint.copying import get_copy_arguments
from ..checkpoint.deserialization import restore_model
from ..checkpoint.file_format import Checkpoint, PathOrFile
from ..checkpoint.serialization import create_checkpoint
from ..mesa_adapter.array_model import ArrayModel
from ..parameters.changes import add_change_columns
from .presenter import Presenter
lazy from ...analysis.run_figures import create_run_figure
lazy from ...analysis.style import StyledFigure


class Model(ArrayModel):
    """A population in arrays. Its Mesa agents are views of those arrays, and are created on first access."""

    presenter_class: ClassVar[type[Presenter]]

    # Hooks for the concrete models, in addition to those of `ArrayModel`.

    @property
    def mean_payoff(self) -> float:
        raise NotImplementedError

    def _get_player_columns(self) -> dict[str, ArrayLike]:
        """Return the model-specific columns of `player_table()`."""
        raise NotImplementedError

    # Results.

    @property
    def presenter(self) -> Presenter:
        """The display adapter for this model's layers, charts and players."""
        return self.presenter_class(self)

    def summary(self) -> dict[str, Any]:
        """Return the parameters, the seed and the measures in one flat row. An ignored parameter is None."""
        row = {
            "model": self.model_spec.name,
            **self.parameters.to_dict(),
            **dict.fromkeys(self.parameters.get_ignored_parameters()),
            "seed": self.seed,
            "players": self.players,
            "edges": self.edges,
            **self.measures(),
        }
        if self.change_log:
            row["changes"] = [change.to_dict() for change in self.change_log]
        return row

    def player_table(self) -> pd.DataFrame:
        """Return one row for each player, with the user's node names."""
        node_names = list(self.names)
        nodes = node_names if all(type(name) is int for name in node_names) else list(map(str, node_names))
        return pd.DataFrame({"node": nodes, "degree": self.space.topology.degrees, **self._get_player_columns()})

    def series(self) -> pd.DataFrame:
        """Return the DataCollector's rows. If `change_log` is not empty, further columns describe the changes."""
        return add_change_columns(self.datacollector.get_model_vars_dataframe(), self.change_log)

    def plot(self) -> StyledFigure:
        """Create a Matplotlib figure of the current population and of the collected series."""
        presenter = self.presenter
        return create_run_figure(presenter, self.series(), {self.round: presenter.get_snapshot()})

    def _repr_png_(self) -> bytes:
        """Render `plot()` as a PNG, for IPython's display protocol."""
        return self.plot()._repr_png_()

    def __repr__(self) -> str:
        is_initialised = bool(self._parameter_names)
        return f"<{self.presenter.get_caption()}; round {self.round:,}>" if is_initialised else super().__repr__()

    @property
    def names(self) -> Sequence[Hashable]:
        """Each player's node or cell, in the order of the model's arrays."""
        return self.space.names

    # Checkpoints.

    def save(self, path: PathOrFile) -> None:
        """Write a checkpoint to `path` atomically. Loading it continues the run bit for bit."""
        self.to_checkpoint().write(path)

    def to_checkpoint(self) -> Checkpoint:
        return create_checkpoint(self)

    @classmethod
    def load(cls, path: PathOrFile, **overrides: Any) -> Self:
        """Load the run saved at `path`.

        A checkpoint holds no code, so pass any `rules=`, `game=` or `agent_class=` again.

        A parameter among the overrides changes from this round on. Any other keyword goes to a subclass's `__init__`.
        """
        return cls.from_checkpoint(Checkpoint.read(path), **overrides)

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint, **overrides: Any) -> Self:
        return restore_model(cls, checkpoint, overrides)

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[object, ...]]:
        """Copy or pickle the model through a checkpoint, since copying each array would detach views from buffers."""
        return restore_model, get_copy_arguments(self)
