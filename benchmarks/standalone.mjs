// Prints the nanoseconds of one player update, for the population that is described on stdin.
import { json } from "node:stream/consumers";
import { Population } from "../engine/backends/javascript/population.js";

const ROUNDS_PER_CALL = 100;
const { description, roundCount } = await json(process.stdin);
const population = new Population(description);
population.start(1n);
const startUsage = process.cpuUsage(); // CPU time, like the baseline's; it includes the compiler's threads
for (let round = 0; round < roundCount; round += ROUNDS_PER_CALL) population.play(round + 1, ROUNDS_PER_CALL);
console.log((1000 * process.cpuUsage(startUsage).user) / roundCount / population.playerCount);
