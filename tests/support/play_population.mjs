// For each job on stdin, plays a population and reports its arrays or its fault.
import { json } from "node:stream/consumers";
import { Population, RuleFault } from "../../engine/backends/javascript/population.js";

function playJob({ description, seed, callLengths }) {
  const population = new Population(description), counts = [];
  try {
    population.start(1n); // a second start must leave no trace of the first
  } catch (error) {
    if (!(error instanceof RuleFault)) throw error;
  }
  try {
    population.start(BigInt(seed));
    for (const roundCount of callLengths) counts.push(...population.play(counts.length + 1, roundCount, roundCount));
  } catch (error) {
    if (error instanceof RuleFault) return { fault: error.message };
    throw error;
  }
  const arrays = Object.entries(population.arrays).map(([name, array]) => [name, Buffer.from(array.buffer).toString("base64")]);
  return { counts, arrays: Object.fromEntries(arrays), statistics: description.tables && population.computeStatistics() };
}

process.stdout.write(JSON.stringify((await json(process.stdin)).map(playJob)));
