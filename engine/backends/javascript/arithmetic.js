// The operations of the IR that JavaScript has no operator for. operations.py lists the representation of each type.
// A "wide" integer is a Number if it is a safe integer, and otherwise a BigInt. None of these functions throws.
const { abs, fround, imul } = Math;
const MAX_SAFE = Number.MAX_SAFE_INTEGER;

const BIGINT_OPERATIONS = {
  add: (left, right) => left + right,
  sub: (left, right) => left - right,
  mul: (left, right) => left * right,
  neg: (value) => -value,
  abs: (value) => (value < 0n ? -value : value),
  and: (left, right) => left & right,
  or: (left, right) => left | right,
  xor: (left, right) => left ^ right,
  shl: (value, count) => value << (count & 63n),
  shr: (value, count) => value >> (count & 63n),
  mod: (left, right) => (right ? ((left % right) + right) % right : 0n),
  floordiv: (left, right) => (left - BIGINT_OPERATIONS.mod(left, right)) / (right || 1n),
};

// Each operation must match its BigInt version whenever it returns a safe integer.
const NUMBER_OPERATIONS = {
  add: (left, right) => left + right,
  sub: (left, right) => left - right,
  mul: (left, right) => left * right,
  neg: (value) => -value,
  abs,
  and: (left, right) => ((left | 0) === left && (right | 0) === right ? left & right : NaN),
  or: (left, right) => ((left | 0) === left && (right | 0) === right ? left | right : NaN),
  xor: (left, right) => ((left | 0) === left && (right | 0) === right ? left ^ right : NaN),
  shl: (value, count) => value * 2 ** (count & 63),
  shr: (value, count) => Math.floor(value / 2 ** (count & 63)),
  mod: (left, right) => (left % right) + (left % right && left < 0 !== right < 0 ? right : 0),
  floordiv: (left, right) => Math.floor(left / right),
};

export function toBigInt(value) {
  return typeof value === "bigint" ? value : Number.isFinite(value) ? BigInt(Math.trunc(value)) : 0n;
}

// Wraps a BigInt to 64 signed bits, and returns it as a wide integer.
export function normalise(value) {
  const wrapped = BigInt.asIntN(64, value), number = Number(wrapped);
  return abs(number) <= MAX_SAFE ? number : wrapped;
}

export function evaluateWide(opcode, left, right = 0) {
  if (typeof left === "number" && typeof right === "number") {
    const result = NUMBER_OPERATIONS[opcode](left, right);
    if (abs(result) <= MAX_SAFE) return result + 0;
  }
  return normalise(BIGINT_OPERATIONS[opcode](toBigInt(left), toBigInt(right)));
}

// The three most frequent operations have dedicated functions, which are small enough to be inlined.
export function addWide(left, right) {
  const areNumbers = typeof left === "number" && typeof right === "number";
  return areNumbers && abs(left + right) <= MAX_SAFE ? left + right : evaluateWide("add", left, right);
}

export function subtractWide(left, right) {
  const areNumbers = typeof left === "number" && typeof right === "number";
  return areNumbers && abs(left - right) <= MAX_SAFE ? left - right : evaluateWide("sub", left, right);
}

export function multiplyWide(left, right) {
  const areNumbers = typeof left === "number" && typeof right === "number";
  return areNumbers && abs(left * right) <= MAX_SAFE ? left * right + 0 : evaluateWide("mul", left, right);
}

export function testOverflow(opcode, left, right) {
  if (typeof left === "number" && typeof right === "number" && (opcode !== "mul" || abs(left * right) < 2 ** 62)) return 0;
  const exact = BIGINT_OPERATIONS[opcode](toBigInt(left), toBigInt(right));
  return Number(BigInt.asIntN(64, exact) !== exact);
}

export function truncate(value) {
  return abs(value) <= MAX_SAFE ? Math.trunc(value) + 0 : normalise(toBigInt(value));
}

// Rounding to 53 bits first could create a tie, so the 12 lowest bits are reduced to one sticky bit.
export function wideToFloat32(value) {
  if (abs(Number(value)) <= MAX_SAFE || typeof value === "number") return fround(Number(value));
  return fround(Number((value >> 12n) | (value & 4095n ? 1n : 0n)) * 4096);
}

// Returns the high 32 bits of the product of two uint32 values. The rounding error of the float product is below 2^12.
export function multiplyHigh(left, right) {
  return (((left >>> 0) * (right >>> 0) - (imul(left, right) >>> 0)) / 2 ** 32 + 0.5) | 0;
}

const choices = new Float64Array(2);

export function selectFloat(condition, ifTrue, ifFalse) {
  choices[0] = ifFalse;
  choices[1] = ifTrue;
  return choices[condition];
}

// Views of one little-endian buffer.
const doubles = new Float64Array(1), singles = new Float32Array(doubles.buffer), words = new Int32Array(doubles.buffer);

export function getHighWord(value) {
  doubles[0] = value;
  return words[1];
}

export function getLowWord(value) {
  doubles[0] = value;
  return words[0];
}

export function joinWords(high, low) {
  words[0] = low;
  words[1] = high;
  return doubles[0];
}

export function float32FromBits(bits) {
  words[0] = bits;
  return singles[0];
}

export function copySign(magnitude, sign) {
  return getHighWord(sign) < 0 ? -abs(magnitude) : abs(magnitude);
}
