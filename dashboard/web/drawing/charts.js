// A panel of charts, each with its heading, legend and tooltip.
//
// A chart is {key, title, description, x, y, lines}. An axis is {name?, min?, max?, isLog?, isTime?}.
// A line is {points: [[x, y]], colour, name?, run?, isDashed?, hasMarkers?, emphasisesLast?, intervals?, curveIndex?}.
// Optional fields: baseline {y, label}; marks [{x, label}], sorted by x; hasMarkLane, which labels them above the plot;
// cursor, the x of a vertical line; bubbles [{colour, points: [[x, y, share]]}]; corners [{x, y, label}].
import { ChartCanvas } from "./chart_canvas.js";
import { createElement, createSubscriptedText, renderIfChanged, renderLegend } from "./dom.js";
import { formatCount, formatNumber } from "./format.js";

// In CSS pixels.
const HOVER_DISTANCE = 30;
const CLICK_DISTANCE = 15;
const MIN_DRAG_DISTANCE = 4;
const MAX_TOOLTIP_MARKS = 8;

export class ChartPanel {
  #container;
  #handlers;
  #cards = new Map();

  // `handlers` may have onZoom(firstRound, lastRound), onSeek(round) and onPointClick(curveIndex, pointIndex).
  constructor(container, handlers = {}) {
    this.#container = container;
    this.#handlers = handlers;
  }

  draw(charts) {
    const keys = charts.map(({ key }) => key);
    if (keys.join() !== [...this.#cards.keys()].join()) {
      for (const [key, card] of this.#cards) if (!keys.includes(key)) card.dispose();
      this.#cards = new Map(keys.map((key) => [key, this.#cards.get(key) ?? new ChartCard(key, this.#handlers)]));
      this.#container.replaceChildren(...this.#cards.values().map((card) => card.element));
    }
    // All headings are laid out before any canvas is measured.
    for (const chart of charts) this.#cards.get(chart.key).setChart(chart);
    for (const card of this.#cards.values()) card.redraw();
  }

  getCard(key) {
    return this.#cards.get(key);
  }
}

class ChartCard {
  #handlers;
  #details = createElement("details");
  #legend = createElement("div", { class: "legend" });
  #selection = createElement("div", { class: "selection" });
  #tooltip = createElement("div", { class: "tooltip" });
  #resizeObserver = new ResizeObserver(() => this.redraw());
  #dragStart = null;

  constructor(key, handlers) {
    const canvas = createElement("canvas", { id: `chart-${key}`, role: "img" });
    const heading = createElement("div", { class: "heading" }, this.#details, this.#legend);
    const plot = createElement("div", { class: "plot" }, canvas, this.#selection, this.#tooltip);
    this.#handlers = handlers;
    this.element = createElement("section", { class: "chart-card", "data-key": key }, heading, plot);
    this.chartCanvas = new ChartCanvas(canvas);
    this.#resizeObserver.observe(plot);
    canvas.addEventListener("pointerdown", (event) => (this.#dragStart = event.offsetX));
    canvas.addEventListener("pointermove", (event) => this.#showTooltip(event));
    canvas.addEventListener("pointerup", (event) => this.#endDrag(event));
    canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.#hideTooltip());
  }

  setChart(chart) {
    const { title, description, lines = [] } = chart;
    this.chart = chart;
    this.chartCanvas.canvas.ariaLabel = `Chart: ${title}`;
    renderIfChanged(this.#details, [title, description], () => {
      const helpLink = createElement("span", { class: "help-link" }, "What is this?");
      const summary = createElement("summary", { title: description }, createElement("b", {}, ...createSubscriptedText(title)), helpLink);
      return [summary, createElement("p", {}, ...createSubscriptedText(description))];
    });
    const namedLines = lines.filter((line) => line.name && !line.run && line.curveIndex === undefined);
    renderLegend(this.#legend, { entries: namedLines.map(({ colour, name }) => [colour, name]) });
  }

  redraw() {
    this.chartCanvas.draw(this.chart);
  }

  dispose() {
    this.#resizeObserver.disconnect();
  }

  // For each line, its nearest point within `maxDistance`. On a time axis, only the horizontal distance counts.
  #findNearestPoints({ offsetX, offsetY }, maxDistance) {
    const { xScale, yScale } = this.chartCanvas;
    const { x: xAxis, lines = [], bubbles = [] } = this.chart;
    const getDistance = ([x, y]) => Math.hypot(xScale.toPixel(x) - offsetX, xAxis.isTime ? 0 : yScale.toPixel(y) - offsetY);
    return [...lines, ...bubbles].flatMap((line) => {
      const distances = line.points.map(getDistance).map((distance) => (Number.isNaN(distance) ? Infinity : distance));
      const distance = Math.min(...distances);
      const index = distances.indexOf(distance);
      return distance < maxDistance ? [{ line, index, point: line.points[index], distance }] : [];
    });
  }

  // The runs are sampled at different rounds, so each run's values stand under its own round.
  #describeRounds(event, matches) {
    const hasTwoRuns = this.chart.lines.some((line) => line.run);
    const rows = [];
    for (const [heading, group] of Map.groupBy(matches, ({ line, point }) => `${hasTwoRuns ? `${"AB"[line.run]}, ` : ""}round ${formatCount(point[0])}`)) {
      rows.push(heading, ...group.map(({ line, point }) => `${line.name ?? ""} ${formatNumber(point[1])}`.trim()));
    }
    const groups = this.chartCanvas.markGroups.filter(({ pixel }) => Math.abs(pixel - event.offsetX) < CLICK_DISTANCE);
    const marks = groups.flatMap((group) => group.marks);
    if (marks.length > MAX_TOOLTIP_MARKS) rows.push(`${marks.length - MAX_TOOLTIP_MARKS} earlier events, then`);
    return [...rows, ...marks.slice(-MAX_TOOLTIP_MARKS).map(({ label, x }) => `${label} at round ${formatCount(x)}`)];
  }

  #showTooltip(event) {
    if (!this.chartCanvas.xScale) return;
    const { offsetX } = event;
    const { isTime } = this.chart.x;
    const matches = this.#findNearestPoints(event, HOVER_DISTANCE);
    this.#tooltip.textContent = (isTime ? this.#describeRounds(event, matches) : matches.map(describePoint)).join("\n");
    const isOnRight = offsetX > this.element.clientWidth / 2;
    Object.assign(this.#tooltip.style, { left: `${offsetX + (isOnRight ? -14 : 14)}px`, translate: isOnRight ? "-100%" : "" });
    const startX = isTime && this.#handlers.onZoom ? (this.#dragStart ?? offsetX) : offsetX;
    Object.assign(this.#selection.style, { left: `${Math.min(startX, offsetX)}px`, width: `${Math.abs(startX - offsetX) + 1}px` });
  }

  #hideTooltip() {
    this.#dragStart = null;
    this.#tooltip.textContent = "";
    this.#selection.style.width = 0;
  }

  #endDrag(event) {
    const [startX, endX] = [this.#dragStart, event.offsetX];
    const toRound = (pixel) => Math.max(0, Math.round(this.chartCanvas.xScale.toValue(pixel)));
    this.#dragStart = null;
    if (startX === null) return;
    if (!this.chart.x.isTime) {
      const matches = this.#findNearestPoints(event, CLICK_DISTANCE).filter(({ line }) => line.curveIndex !== undefined);
      const [nearest] = matches.toSorted((left, right) => left.distance - right.distance);
      if (nearest) this.#handlers.onPointClick?.(nearest.line.curveIndex, nearest.index);
    } else if (Math.abs(endX - startX) >= MIN_DRAG_DISTANCE) {
      this.#handlers.onZoom?.(toRound(Math.min(startX, endX)), toRound(Math.max(startX, endX)));
    } else if (event.pointerType === "mouse") {
      this.#handlers.onSeek?.(toRound(endX));
    }
    this.#showTooltip(event);
  }
}

function describePoint({ line, point: [x, y, share] }) {
  const suffix = share ? `: ${Math.round(100 * share)}%` : "";
  return `${line.name ?? ""} (${formatNumber(x)}, ${formatNumber(y)})${suffix}`.trim();
}
