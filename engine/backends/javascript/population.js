// Runs the printed kernels of one population. engine/runtime/javascript_export.py writes its description, and
// engine/runtime/population.py is the reference for each method.
import * as arithmetic from "./arithmetic.js";

const ARRAY_TYPES = {
  bool: Uint8Array, int8: Int8Array, uint8: Uint8Array, int16: Int16Array, uint16: Uint16Array, int32: Int32Array, uint32: Uint32Array,
  int64: BigInt64Array, uint64: BigUint64Array, float32: Float32Array, float64: Float64Array,
};
let instanceCount = 0;

export class RuleFault extends Error {}

export function decodeArray({ dtype, length, base64 }) {
  const array = new ARRAY_TYPES[dtype](length);
  if (base64) new Uint8Array(array.buffer).set(Uint8Array.from(atob(base64), (character) => character.charCodeAt(0)));
  return array;
}

export class Population {
  #description;
  #kernels;
  #noFault;
  #settings = {};

  constructor(description) {
    this.#description = description;
    this.#noFault = decodeArray(description.arrays.fault);
    this.playerCount = description.playerCount;
    this.arrays = Object.fromEntries(Object.entries(description.arrays).map(([name, array]) => [name, decodeArray(array)]));
    this.variables = new Map(Object.entries(description.variables).map(([name, array]) => [name, this.arrays[array]]));
    // V8 treats the arrays as constants only in code that no other instance shares, so each source is made unique.
    const createKernels = new Function("arithmetic", "arrays", "settings", `${description.source}\n// instance ${instanceCount++}`);
    this.#kernels = createKernels(arithmetic, this.arrays, this.#settings);
    this.configure(description.parameters);
  }

  // Sets the game parameters in `values`, an object keyed by parameter name.
  configure(values) {
    for (const [name, value] of Object.entries(values)) this.#settings[this.#description.parameterSettings[name]] = Number(value);
  }

  // Initialises every array for round 0. `seed` is a BigInt.
  start(seed) {
    for (const [name, array] of Object.entries(this.#description.arrays)) this.arrays[name].set(decodeArray(array));
    this.#settings.seed = arithmetic.normalise(seed);
    this.arrays.mask.fill(1);
    for (const [name, ...values] of this.#description.startCalls) this.#runKernel(name, ...values);
  }

  // Returns the number of cooperators in each of the last `countedRounds` rounds.
  play(firstRound, roundCount, countedRounds = 0) {
    const { steps, recomputedRules } = this.#description, { counts } = this.arrays;
    const lastRound = firstRound + roundCount - 1, countedFrom = lastRound + 1 - countedRounds;
    counts.fill(0n, 0, countedRounds);
    if (steps) {
      const parts = roundCount === 1
        ? [[steps.onlyRound, firstRound, 1]]
        : [[steps.opening, firstRound, 1], [steps.cycle, firstRound, roundCount - steps.roundsOutsideCycle], [steps.ending, lastRound, 1]];
      for (const [rows, round, repeatCount] of parts) {
        this.arrays.steps.set(rows.flat().map(BigInt));
        this.#kernels.run_steps(rows.length, round, repeatCount, countedFrom, ...steps.tileArguments);
      }
      this.#throwFault();
    } else {
      this.#runKernel("run_turns", firstRound, roundCount, countedFrom);
      this.applyRules(recomputedRules, lastRound);
    }
    return Array.from(counts.subarray(0, countedRounds), Number);
  }

  // Stores the result of each named rule for the players in `mask`, by default for all.
  applyRules(ruleNames, round, mask = null) {
    if (mask) this.arrays.mask.set(mask);
    else this.arrays.mask.fill(1);
    for (const name of ruleNames) if (`apply_${name}` in this.#kernels) this.#runKernel(`apply_${name}`, round);
  }

  // Returns a writable view of the table rows of `player`. A row has a column for each action of each table.
  getTable(player) {
    const { columnCount, maxStateCount, isRagged } = this.#description.tables, firstRows = this.arrays.first_rows;
    const [firstRow, endRow] = isRagged ? [firstRows[player], firstRows[player + 1]] : [player * maxStateCount, (player + 1) * maxStateCount];
    return this.arrays.tables.subarray(firstRow * columnCount, endRow * columnCount);
  }

  // Sets `action` for the players in `mask`, and swaps each table row's maximum into that action's column.
  convert(mask, action) {
    const { actionCount, tables } = this.#description;
    for (let player = 0; player < this.playerCount; player++) {
      if (!mask[player]) continue;
      this.variables.get("action")[player] = action;
      const table = tables ? this.getTable(player) : [];
      for (let offset = 0; offset < table.length; offset += actionCount) {
        const entries = table.subarray(offset, offset + actionCount), best = entries.indexOf(Math.max(...entries));
        [entries[best], entries[action]] = [entries[action], entries[best]];
      }
    }
  }

  // Returns each reported state's share of the players, and its mean of Q[s, C] - Q[s, D].
  computeStatistics() {
    const { holderCounts } = this.#description.tables, stateCount = holderCounts.length, totals = this.arrays.state_totals;
    totals.fill(0);
    this.arrays.partial_sums.fill(0);
    this.#kernels.sum_tables(stateCount);
    return {
      densities: holderCounts.map((_, state) => totals[state] / this.playerCount),
      preferences: holderCounts.map((count, state) => totals[stateCount + state] / count),
    };
  }

  #runKernel(name, ...values) {
    this.#kernels[name](...values);
    this.#throwFault();
  }

  #throwFault() {
    const { fault } = this.arrays, { fields, sites } = this.#description.faults;
    const noFault = this.#noFault;
    if (fault[fields.round] === noFault[fields.round]) return;
    const [round, code, index] = [fields.round, fields.site, fields.player].map((field) => Number(fault[field]));
    fault.set(noFault);
    const { owner, messageParts: [before, after] } = sites.findLast((site) => site.lowestCode <= code);
    const roundText = round ? `in round ${round.toLocaleString("en")}` : "at the start";
    throw new RuleFault(`${before}${this.#describeOwner(owner, index)}${roundText}${after}`);
  }

  #describeOwner(owner, index) {
    const { member_players: players, member_groups: groups } = this.arrays;
    if (owner === "member") return `for player ${players[index]} in group ${groups[index]} `;
    if (owner === "end") return `for end ${index % 2} of link ${index >> 1} `;
    return owner === "model" ? "" : `for ${owner} ${index} `;
  }
}
