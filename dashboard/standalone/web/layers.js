// Turns a run's arrays into what the canvas and the inspector show. dashboard/views/layers.py is the reference for colours.
import { formatNumber } from "../../web/drawing/format.js";
import { NO_PLAYER } from "./space.js";

const MAX_INSPECTED_STATES = 8;

// A layer's value for one player.
function createReader({ population, description }, { source: { variable, overlay, state }, labels }) {
  if (state !== null) {
    const { columnCount } = description.population.tables;
    return (player) => {
      const table = population.getTable(player);
      return table[state * columnCount] - table[state * columnCount + 1]; // NaN for a player without that state
    };
  }
  const [values, flags] = [variable, overlay].map((name) => population.variables.get(name));
  const lastLabel = labels.length ? labels.length - 1 : Infinity;
  return (player) => (flags?.[player] ? lastLabel : Math.min(Number(values[player]), lastLabel));
}

// Returns an index into the layer's palette for each site, and the legend.
export function colourLayer(run, layer) {
  const { space } = run, readValue = createReader(run, layer), values = new Float64Array(space.playerCount);
  for (let player = 0; player < values.length; player++) values[player] = readValue(player);
  let { legend } = layer;
  let toCode = (value) => value;
  if (layer.scale === "diverging") {
    toCode = (value) => Math.round((layer.maxCode * (1 + (value / (1 + Math.abs(value)) || 0))) / 2);
  } else if (!layer.labels.length) {
    const [low, high] = layer.scale === "share" ? [0, 1] : findFiniteRange(values);
    toCode = (value) => Math.round(layer.maxCode * Math.min(Math.max((value - low) / (high - low || 1), 0), 1));
    legend = { ...legend, ticks: [low, (low + high) / 2, high].map((tick) => formatNumber(Number(tick.toFixed(6)))) };
  }
  const codes = new Uint8Array(space.siteCount).fill(layer.palette.length - 1); // the colour of an empty cell, if there is one
  for (let player = 0; player < values.length; player++) codes[space.getSite(player)] = toCode(values[player]);
  return { codes, legend };
}

function findFiniteRange(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return low <= high ? [low, high] : [0, 0];
}

// The fields of `renderInspection`, except the title.
export function inspectPlayer(run, player) {
  if (player === NO_PLAYER) return { details: ["empty cell"], rows: [] };
  const { layers, tableRowTitles } = run.description;
  const formatValue = (layer) => {
    const value = createReader(run, layer)(player);
    return layer.labels[value] ?? formatNumber(value);
  };
  // Of the layers of one variable, the last is the most detailed.
  const variableLayers = new Map(Object.values(layers).map((layer) => [layer.source.variable, layer]));
  const details = [...variableLayers]
    .filter(([variable]) => variable && variable !== "state")
    .map(([variable, layer]) => `${variable === "action" ? "Among the" : `${layer.title}:`} ${formatValue(layer)}`);
  if (!tableRowTitles.length) return { details, rows: [] };

  const table = run.population.getTable(player), currentState = run.population.variables.get("state")[player];
  const stateCount = table.length / tableRowTitles.length;
  const firstState = Math.max(0, Math.min(currentState - MAX_INSPECTED_STATES / 2, stateCount - MAX_INSPECTED_STATES));
  const states = Array.from({ length: Math.min(stateCount, MAX_INSPECTED_STATES) }, (_, index) => firstState + index);
  const rows = tableRowTitles.map((title, column) => [title, ...states.map((state) => table[state * tableRowTitles.length + column].toFixed(2))]);
  return { details, rows: [["state", ...states.map((state) => `s${state}`)], ...rows], highlightedColumn: 1 + currentState - firstState };
}
