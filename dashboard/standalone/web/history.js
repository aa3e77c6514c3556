// The recorded measures and the changes of one run, and the charts of one or two such histories.
import { formatCount } from "../../web/drawing/format.js";

const MAX_POINTS = 250;
const MAX_DECADES = 4;
const MIN_LOOP_CHANGES = 3;

export class History {
  #rows = [];
  #currentRow = null;
  changes = [];

  constructor(description) {
    this.description = description;
    this.columns = ["round", ...Object.keys(description.measures)];
  }

  // `runFrame` is one run's part of a frame.
  extend({ row, newRows, newChanges }) {
    for (const newRow of newRows) this.#rows.push(newRow);
    this.changes.push(...newChanges);
    this.#currentRow = row;
  }

  // Undefined if the run has no such measure.
  getCurrentValue(column) {
    return this.#currentRow[this.columns.indexOf(column)];
  }

  // At most about MAX_POINTS rows, evenly spaced on the axis.
  sampleRows({ isLog, min, max }) {
    const transform = isLog ? Math.log : Number;
    const getBin = (round) => Math.floor((MAX_POINTS * transform(round)) / (transform(max) - transform(min)));
    const rows = this.#rows.filter(([round], index) => round >= min && (!index || getBin(round) !== getBin(this.#rows[index - 1][0])));
    return [...rows, this.#currentRow].filter(([round]) => round >= min);
  }

  // One mark for each parameter change, and one for the strokes of one action in one round.
  listMarks(prefix) {
    const groups = Map.groupBy(this.changes, (change) => (change.players ? `${change.round} ${change.action}` : change));
    return [...groups.values()].map((changes) => {
      const [{ round, name, value, previousValue, action }] = changes;
      const paintedCount = new Set(changes.flatMap((change) => change.players ?? [])).size;
      const text = name
        ? `${this.getControl(name).title} ${previousValue} → ${value}`
        : `painted ${formatCount(paintedCount)} ${this.description.painting.actions[action].name}`;
      return { x: round, label: prefix + text };
    });
  }

  getControl(name) {
    return this.description.controls.find((control) => control.name === name);
  }

  // A numeric parameter that has changed several times, and the cooperation at the end of each of its values.
  findLoop() {
    const changes = this.changes.filter((change) => typeof change.value === "number");
    const column = this.columns.indexOf("cooperation"), lastChange = changes.at(-1);
    if (column < 0 || changes.length < MIN_LOOP_CHANGES || changes.some(({ name }) => name !== lastChange.name)) return null;
    const points = changes.map(({ previousValue, row }) => [previousValue, row[column]]);
    return { control: this.getControl(lastChange.name), points: [...points, [lastChange.value, this.#currentRow[column]]] };
  }
}

// Each of `charts` lacks its points: a line names its column instead. The second run's lines are dashed.
export function createCharts(charts, histories, { isLog, runColours }) {
  const lastRound = Math.max(10, histories[0].getCurrentValue("round"));
  const maxExponent = Math.ceil(Math.log10(lastRound));
  const [min, max] = isLog ? [10 ** Math.max(0, maxExponent - MAX_DECADES), 10 ** maxExponent] : [0, lastRound];
  const x = { name: "round", isTime: true, isLog, min, max };
  const tables = histories.map((history) => history.sampleRows(x));
  const marks = histories.flatMap((history, run) => history.listMarks(histories.length > 1 ? `${"AB"[run]}: ` : ""));
  marks.sort((left, right) => left.x - right.x);
  const createLines = (lines) =>
    histories.flatMap(({ columns }, run) =>
      lines.filter(({ column }) => columns.includes(column)).map(({ column, name, colour }) => {
        const index = columns.indexOf(column), points = tables[run].map((row) => [row[0], row[index]]);
        return { name, run, points, colour: name ? colour : runColours[run], isDashed: run > 0 };
      }),
    );
  const [first, ...others] = charts.map((chart) => ({ ...chart, x, marks, lines: createLines(chart.lines) }));
  return first ? [{ ...first, hasMarkLane: marks.length > 0 }, ...createLoopCharts(histories[0], runColours[0]), ...others] : [];
}

function createLoopCharts(history, colour) {
  const loop = history.findLoop();
  if (!loop) return [];
  const name = loop.control.symbol || loop.control.title;
  return [{
    key: "hysteresis", title: `Against ${name}`, description: `Cooperation at the end of each value of ${name}.`,
    x: { name }, y: { min: 0, max: 1 }, lines: [{ points: loop.points, colour, hasMarkers: true, emphasisesLast: true }],
  }];
}
