// Calls a printed kernel on arrays from stdin, and reports the arrays.
import { json } from "node:stream/consumers";
import * as arithmetic from "../../engine/backends/javascript/arithmetic.js";
import { decodeArray } from "../../engine/backends/javascript/population.js";

function callKernel({ source, arrays: encodedArrays }) {
  const entries = Object.entries(encodedArrays).map(([name, array]) => [name, decodeArray(array)]);
  new Function("arithmetic", "arrays", "settings", source)(arithmetic, Object.fromEntries(entries), {}).kernel();
  return Object.fromEntries(entries.map(([name, array]) => [name, Buffer.from(array.buffer).toString("base64")]));
}

process.stdout.write(JSON.stringify((await json(process.stdin)).map(callKernel)));
