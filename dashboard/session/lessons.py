"""Preset runs with a text. `python benchmarks/run.py lessons` checks over several seeds that each shows its effect."""

from dataclasses import dataclass, field

from ...models.parameters.changes import Change
from .view_state import TimeScale

MAX_SPEED = 0
"""The value of `speed` that sets no limit on the rounds per frame."""
ROUNDS_PER_COST = 300_000


@dataclass(frozen=True)
class Lesson:
    title: str
    description: str
    question: str
    values: dict[str, object]
    model: str = "punishment"
    speed: int = MAX_SPEED
    secondary_values: dict[str, object] = field(default_factory=dict)
    """The parameter overrides of run B. If empty, the lesson has no run B."""
    cost_schedule: tuple[float, ...] = ()
    """The successive values of `cost`, each applied for `ROUNDS_PER_COST` rounds until the user sets `cost`."""
    time_scale: TimeScale = "auto"
    exported_question: str = ""
    """The replacement for `question` on an exported page, which has no sweeps and only live parameters."""

    @property
    def scripted_changes(self) -> tuple[Change, ...]:
        changes = [Change(index * ROUNDS_PER_COST, "cost", cost) for index, cost in enumerate(self.cost_schedule)]
        return tuple(changes[1:])


LESSONS = {
    "no-punishment": Lesson(
        "No punishment",
        "Nobody is fined. After a brief dip, nearly half of the players go on cooperating, finely mixed with the "
        "defectors. This is the level that punishment has to beat.",
        "Put imitators beside them as a second run. How long does their cooperation last?",
        {"fine": 0, "cost": 0},
        exported_question="Raise the fine while punishing stays free. How far does cooperation rise?",
        speed=300,
    ),
    "gradual": Lesson(
        "Gradual growth",
        "Punishing is cheap, so cooperation rises everywhere at once and never falls far. No cluster is needed first.",
        "Raise the cost a little at a time, with a reset after each. Where does the curve start to dip first?",
        {"cost": 0.2},
        speed=300,
    ),
    "nucleation": Lesson(
        "Nucleation",
        "Punishing is costly, and cooperation first falls far below the dashed line. Then a few small clusters hold, "
        "and slowly take over, as crystals grow in a cooling liquid.",
        "Which ΔQ curves cross zero as the clusters grow? Click a player at a cluster's edge and read its table.",
        {"size": 50, "cost": 0.48},
        speed=3000,
    ),
    "collapse": Lesson(
        "Collapse",
        "Punishing costs too much. Cooperators learn to give up, and the lattice ends far worse off than with no "
        "punishment at all. The specks that remain are random exploration.",
        "Once it is dark, lower the cost to 0.4. Does cooperation return? And if you first wait a million rounds?",
        {"size": 50, "cost": 0.65},
        speed=300,
    ),
    "planted": Lesson(
        "A planted nucleus",
        "A disc of cooperators starts in a sea of defectors. It frays and shrinks while its players learn, "
        "and then spreads.",
        "Reset with a smaller disc, or paint your own. How small can it be and still take over?",
        {"size": 40, "start": "disc", "radius": 11, "cost": 0.36},
        exported_question="Paint defectors over part of the disc. How small can it be and still take over?",
        speed=3000,
    ),
    "hysteresis": Lesson(
        "Hysteresis",
        "The cost climbs in steps until cooperation collapses, and then comes down again. Cooperation returns only "
        "at a far lower cost than it survived: the tables remember.",
        "Take over the cost slider. Can you leave the lattice white at 0.4, and then black at 0.4?",
        {"size": 24, "cost": 0.2},
        speed=10_000,
        time_scale="linear",
        cost_schedule=tuple(step / 20 for step in (*range(4, 15), *range(13, 1, -1))),
    ),
    "switch": Lesson(
        "The switch to cooperation",
        "Two equal rings differ only in how often games are repeated. On the left, players learn to defect on "
        "intuition. On the right, they learn to cooperate on intuition, and some pay to spot the one-shot games.",
        "Open Sweep and find the switch. Where does it move if each player has only two neighbours?",
        {"degree": 8, "repeat_probability": 0.1},
        exported_question="Raise the chance of repetition on the left, and reset. At what value does that ring switch?",
        model="dual-process",
        speed=1,
        secondary_values={"repeat_probability": 0.6},
    ),
    "public-goods": Lesson(
        "Public goods",
        "Players copy richer neighbours, and cooperators pay into pots that all share. At first they nearly vanish. "
        "On the left a few compact clusters hold and spread. On the right, where pots grow less, none does.",
        "Paint a large patch of C on the right. Does it last? Then use Sweep to find the synergy that it needs.",
        {"size": 100, "synergy": 4.0},
        exported_question="Paint a large patch of C on the right. Does it last? Then find the synergy that it needs.",
        model="public-goods",
        speed=1,
        secondary_values={"synergy": 3.4},
    ),
    "reputation": Lesson(
        "Reputation",
        "Both groups see each other's reputations. On the left, players learn only from their payoffs, and "
        "cooperation crumbles. On the right they also value their own reputation, and it lasts.",
        "Choose the layer Reputation. Then take the weight on the right to 0 in mid-run. Does the habit survive?",
        {"size": 50, "weight": 0.0},
        model="reputation",
        speed=100,
        secondary_values={"weight": 0.4},
    ),
}
