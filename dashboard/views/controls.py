"""A control for each parameter, derived from its declaration. `ControlList` in fields.js renders them."""

from ...models.parameters.common import Parameters
from ...models.parameters.declaration import Declaration
from ..session.model_registry import ModelEntry
from ..session.parameter_ranges import get_slider_range
from ..session.uploads import get_network_key
from .messages import Message

LEADING_PARAMETERS = (
    *("fine", "repeat_probability", "benefit", "cost", "temptation", "learning", "start", "radius"),
    *("network", "size", "density", "players", "degree", "group_size"),
)
"""The parameters whose controls follow the user-declared parameters, and precede all others."""
MAIN_SLIDER_COUNT = 3
"""The number of sliders that the presentation view keeps."""
_LEARNING_PARAMETERS = "learning_rate", "discount", "exploration", "noise", "mutation"
"""The parameters common to many games, whose controls follow the game-specific ones."""
_CHOICE_TITLES = {"disc": "a disc of C", "defectors": "all defectors"}


def create_controls(parameters: Parameters, entry: ModelEntry) -> list[Message]:
    declarations = parameters.get_declarations()
    user_names = [name for name in declarations if name in parameters.user_parameter_names]
    user_names.sort(key=lambda name: name in _LEARNING_PARAMETERS)
    names = dict.fromkeys([*user_names, *LEADING_PARAMETERS, *declarations])
    hidden_names = _find_hidden_parameters(parameters)
    controls = [
        _create_control(parameters, declarations[name])
        for name in names
        if name in declarations and entry.is_editable(name) and name not in hidden_names
    ]
    for control in [control for control in controls if control.get("slider")][:MAIN_SLIDER_COUNT]:
        control["isMain"] = True
    return controls


def _find_hidden_parameters(parameters: Parameters) -> set[str]:
    """Return the unused parameters, and the payoff entries and `precision` that have their default values."""
    advanced_names = [
        name
        for name, declaration in parameters.get_declarations().items()
        if (name.startswith("payoff_") or name == "precision")
        and name not in parameters.user_parameter_names
        and vars(parameters)[name] == declaration.default
    ]
    return {*parameters.get_unused_parameters(), *advanced_names}


def _create_control(parameters: Parameters, declaration: Declaration) -> Message:
    name, value = declaration.name, vars(parameters)[declaration.name]
    control: Message = {
        "name": name,
        "title": declaration.title,
        "symbol": declaration.symbol,
        "help": declaration.help,
        "isLive": declaration.live,
        "value": value,
    }
    if name == "network":
        titles = {space: space for space in parameters.named_spaces} | {get_network_key(value): str(value)}
        help = "Who plays with whom: a generated network, or an uploaded file"
        return control | {"type": "choice", "value": get_network_key(value), "choices": [*titles.items()], "help": help}
    if declaration.choices:
        choices = [(choice, _CHOICE_TITLES.get(choice, str(choice))) for choice in declaration.choices]
        return control | {"type": "choice", "choices": choices}
    if declaration.value_type is bool:
        return control | {"type": "switch"}
    return control | {"type": "number", "slider": get_slider_range(parameters, name) if declaration.live else None}
