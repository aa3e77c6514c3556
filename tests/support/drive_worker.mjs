// Runs the worker script of an exported page on the requests from stdin, and reports its frames.
import { json } from "node:stream/consumers";

const { script, requests } = await json(process.stdin);
const frames = [];
const self = { postMessage: (frame) => frames.push(structuredClone(frame)) };
new Function("self", script)(self);
for (const data of requests) self.onmessage({ data });
process.stdout.write(JSON.stringify(frames, (_, value) => (ArrayBuffer.isView(value) ? Array.from(value) : value)));
