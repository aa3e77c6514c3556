// Number formats, and the colours that canvases share with drawing.css.

export const COLOURS = { text: "#1c2430", muted: "#56606c", grid: "#eef1f5", mark: "#8892a0", highlight: "#e69f00" };

export function formatCount(value) {
  return Math.round(value).toLocaleString("en");
}

export function formatNumber(value) {
  return Number.isFinite(value) ? String(Number(value.toPrecision(4))) : "–";
}

export function formatCompactCount(value) {
  return value.toLocaleString("en", { notation: value < 10_000 ? "standard" : "compact", maximumSignificantDigits: 7 });
}

export function formatPowerOfTen(value) {
  const digits = [...String(Math.round(Math.log10(value)))];
  return `10${digits.map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit]).join("")}`;
}
