// One run in the worker: its population, its changes and its measures. runs.py writes the description, and
// models/base/population_model.py is the reference for painting.
import { Population } from "../../../engine/backends/javascript/population.js";
import { Space, createMask } from "./space.js";

// The measures are recorded whenever the round has grown by this fraction.
const SAMPLE_INTERVAL = 1 / 300;

export class Run {
  #script;
  #pendingChanges;
  #nextSampleRound;
  #newRows;
  #newChanges;

  constructor(description) {
    this.description = description;
    this.population = new Population(description.population);
    this.space = new Space(description.space, this.population);
    this.seed = description.seed;
    this.values = Object.fromEntries(description.controls.map(({ name, value }) => [name, value]));
    this.#script = description.script;
  }

  // Returns to round 0 with the current parameters, except those that the script changes.
  reset(seed) {
    for (const { name, value } of this.description.controls) if (this.#isScripted(name)) this.#configure(name, value);
    this.round = this.#nextSampleRound = 0;
    this.seed = seed;
    this.#newRows = [];
    this.#newChanges = [];
    this.#pendingChanges = [...this.#script];
  }

  // After `reset`. It throws a RuleFault if a start function fails.
  start() {
    const { population } = this, { start } = this.description;
    population.start(BigInt(this.seed));
    if (start) {
      const cooperatorMask = createMask(start.cooperators, population.playerCount);
      this.#setActions(cooperatorMask, 0);
      this.#setActions(cooperatorMask.map((flag) => flag ^ 1), 1);
      population.variables.get("state").fill(0);
      population.applyRules(start.recomputedRules, 0);
    }
    this.#finishRound();
  }

  advanceTo(round) {
    while (this.round < round) {
      const lastRound = Math.min(round, this.#nextSampleRound, this.#pendingChanges[0]?.round ?? Infinity);
      this.population.play(this.round + 1, lastRound - this.round);
      this.round = lastRound;
      this.#finishRound();
    }
  }

  // Setting a parameter that the script changes cancels the script.
  setParameter(name, value) {
    if (this.#isScripted(name)) this.#script = this.#pendingChanges = [];
    this.#applyChange({ name, value });
  }

  paint(players, action) {
    if (players.length) this.#applyChange({ players, action });
  }

  // The round, and then a value for each of `description.measures`.
  measure() {
    const statistics = this.description.population.tables && this.population.computeStatistics();
    const evaluate = (measure) => (measure.statistic ? statistics[measure.statistic][measure.state] : this.#computeMean(measure));
    return [this.round, ...Object.values(this.description.measures).map(evaluate)];
  }

  // The rows that were recorded since the last call.
  takeNewRows() {
    return this.#newRows.splice(0);
  }

  takeNewChanges() {
    return this.#newChanges.splice(0);
  }

  #finishRound() {
    if (this.round >= this.#nextSampleRound) {
      this.#newRows.push(this.measure());
      this.#nextSampleRound = this.round + Math.max(1, Math.floor(this.round * SAMPLE_INTERVAL));
    }
    while (this.#pendingChanges[0]?.round === this.round) this.#applyChange(this.#pendingChanges.shift());
  }

  #isScripted(name) {
    return this.#script.some((change) => change.name === name);
  }

  #applyChange({ name, value, players, action }) {
    if (players) {
      this.#setActions(createMask(players, this.population.playerCount), action);
      this.population.applyRules(this.description.painting.recomputedRules, this.round, this.space.createNeighbourhoodMask(players));
      this.#newChanges.push({ round: this.round, players, action });
    } else if (value !== this.values[name]) {
      this.#newChanges.push({ round: this.round, name, value, previousValue: this.values[name], row: this.measure() });
      this.#configure(name, value);
    }
  }

  #configure(name, value) {
    const { gameValues } = this.description.controls.find((control) => control.name === name);
    this.values[name] = value;
    this.population.configure(gameValues ? new Map(gameValues).get(value) : { [name]: value });
  }

  #setActions(mask, action) {
    const { population } = this, { restartedRules, values } = this.description.painting;
    population.convert(mask, action);
    population.applyRules(restartedRules, 0, mask);
    for (const [name, value] of Object.entries(values[action])) {
      const variable = population.variables.get(name);
      for (let player = 0; player < mask.length; player++) if (mask[player]) variable[player] = value;
    }
  }

  // The mean of a variable, or the share of its values that are among `choices`. `subset` selects some players.
  #computeMean({ variable, choices, subset }) {
    const values = this.population.variables.get(variable), subsetValues = subset && this.population.variables.get(subset[0]);
    let [total, count] = [0, 0];
    for (let index = 0; index < values.length; index++) {
      if (subset && subsetValues[index] !== subset[1]) continue;
      total += Number(choices ? choices.includes(values[index]) : values[index]);
      count++;
    }
    return total / count;
  }
}
