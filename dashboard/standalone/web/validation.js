// Parses what a user types. Each function throws a RangeError that names the parameter, the value and what is allowed.

const MAX_SEED = 2n ** 63n - 1n;

// `input` comes from a ControlList.
export function parseControlValue({ title, type, choices, limits, gameValues, slider }, input) {
  if (type === "switch") return input;
  if (type === "choice") return choices.find(([value]) => String(value) === input)[0];
  const text = input ?? "";
  if (/^-?[1-9]\d{0,2},\d{3}$/.test(text)) throw new RangeError(`${title} is ambiguous as ${text}; write it with a point, or with no comma`);
  const value = text ? Number(text.replace(",", ".")) : NaN;
  const reject = (requirement) => {
    throw new RangeError(`${title} must be ${requirement}, not ${text || "empty"}`);
  };
  if (gameValues) return new Map(gameValues).has(value) ? value : reject(`from ${slider[0]} to ${slider[1]} in steps of ${slider[2]}`);
  const { min, max, excluded, isInteger } = limits;
  const isValid = value >= min && value <= max && !excluded.includes(value) && (Number.isInteger(value) || !isInteger);
  const exclusions = excluded.length ? ` other than ${excluded.join(" and ")}` : "";
  return isValid ? value : reject(`${isInteger ? "an integer" : "a number"} from ${min} to ${max}${exclusions}`);
}

export function parseSeed(text) {
  if (/^\d+$/.test(text) && BigInt(text) <= MAX_SEED) return String(BigInt(text));
  throw new RangeError(`Seed must be an integer from 0 to ${MAX_SEED}, not ${text || "empty"}`);
}
