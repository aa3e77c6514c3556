// Draws one chart on a canvas. charts.js documents a chart's fields.
import { Scale } from "./chart_scale.js";
import { COLOURS } from "./format.js";

// Lengths are in units of the element's font size.
const MARK_LANE_HEIGHT = 1.5;
const MIN_MARK_DISTANCE = 0.9;
const MAX_MARK_LINES = 6;

export class ChartCanvas {
  #context;
  #em;

  constructor(canvas) {
    this.canvas = canvas;
    this.#context = canvas.getContext("2d");
  }

  // Afterwards, `xScale` and `yScale` convert between values and CSS pixels, and `markGroups` holds the visible marks.
  draw(chart) {
    const { canvas } = this;
    const { clientWidth: width, clientHeight: height } = canvas;
    if (!width || !height) return;
    this.#em = Number.parseFloat(getComputedStyle(canvas).fontSize);
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    this.#context.scale(devicePixelRatio, devicePixelRatio);
    this.#context.font = `${0.87 * this.#em}px system-ui, sans-serif`;
    this.#context.lineJoin = "round";

    this.#createScales(chart, width, height);
    this.markGroups = this.#groupMarks(chart.marks ?? []);
    this.#drawAxes(chart, height);
    this.#drawReferenceLines(chart);
    for (const line of chart.lines ?? []) this.#drawLine(line);
    for (const bubbles of chart.bubbles ?? []) this.#drawBubbles(bubbles);
    for (const corner of chart.corners ?? []) this.#drawCorner(corner);
    if (chart.hasMarkLane) this.#drawMarkLane(width);
  }

  #createScales({ x, y, lines = [], baseline, hasMarkLane }, width, height) {
    const em = this.#em;
    const points = lines.flatMap((line) => line.points);
    const bounds = lines.flatMap((line) => line.intervals ?? []).flatMap(([, low, high]) => [low, high]);
    const yValues = [...points.map((point) => point[1]), ...bounds, baseline?.y];
    this.xScale = new Scale(x, points.map((point) => point[0]), Math.max(2, width / (6.5 * em)));
    this.yScale = new Scale(y, yValues, Math.min(4, Math.max(2, height / (3 * em))));
    const tickWidth = Math.max(...this.yScale.ticks.map((tick) => this.#measureText(this.yScale.formatTick(tick))));
    this.xScale.startPixel = Math.max(2.7 * em, tickWidth + 0.6 * em) + (y.name ? 0.8 * em : 0);
    this.xScale.endPixel = width - (x.isTime ? 3.6 : 1.2) * em;
    this.yScale.startPixel = height - (x.isTime ? 1.5 : 2.7) * em;
    this.yScale.endPixel = (hasMarkLane ? MARK_LANE_HEIGHT : 0.6) * em;
  }

  // Marks that would overlap share one symbol.
  #groupMarks(marks) {
    const groups = [];
    for (const mark of marks.filter(({ x }) => this.xScale.contains(x))) {
      const pixel = this.xScale.toPixel(mark.x);
      if (groups.length && pixel - groups.at(-1).pixel < MIN_MARK_DISTANCE * this.#em) groups.at(-1).marks.push(mark);
      else groups.push({ pixel, marks: [mark] });
    }
    return groups;
  }

  #drawAxes({ x, y }, height) {
    const { xScale, yScale } = this;
    const em = this.#em;
    const [left, right, bottom, top] = [xScale.startPixel, xScale.endPixel, yScale.startPixel, yScale.endPixel];
    for (const tick of xScale.ticks) {
      this.#drawVerticalLine(xScale.toPixel(tick), COLOURS.grid);
      this.#drawText(xScale.formatTick(tick), xScale.toPixel(tick), bottom + 0.85 * em, "center");
    }
    for (const tick of yScale.ticks) {
      this.#drawPath([[left, yScale.toPixel(tick)], [right, yScale.toPixel(tick)]], COLOURS.grid);
      this.#drawText(yScale.formatTick(tick), left - 0.4 * em, yScale.toPixel(tick), "right");
    }
    this.#drawPath([[left, top], [left, bottom], [right, bottom]], COLOURS.muted);
    if (x.isTime) this.#drawText(x.name, right + 0.5 * em, bottom - 0.2 * em, "left");
    else this.#drawText(x.name ?? "", (left + right) / 2, height - 0.7 * em, "center");
    this.#context.save();
    this.#context.rotate(-Math.PI / 2);
    this.#drawText(y.name ?? "", -(top + bottom) / 2, 0.7 * em, "center");
    this.#context.restore();
  }

  #drawReferenceLines({ baseline, lines = [], cursor = null }) {
    const { xScale, yScale, markGroups } = this;
    if (baseline) {
      const y = yScale.toPixel(baseline.y);
      this.#drawPath([[xScale.startPixel, y], [xScale.endPixel, y]], COLOURS.muted, 1, [5, 3]);
      this.#drawBaselineLabel(baseline.label, y, lines);
    }
    if (markGroups.length <= MAX_MARK_LINES) {
      for (const { pixel } of markGroups) this.#drawVerticalLine(pixel, COLOURS.mark, 1, [2, 3]);
    }
    if (cursor !== null && xScale.contains(cursor)) this.#drawVerticalLine(xScale.toPixel(cursor), COLOURS.highlight, 1.5);
  }

  // The label takes the first position along the baseline that the lines cross least.
  #drawBaselineLabel(label, baselineY, lines) {
    const { xScale, yScale } = this;
    const [em, width] = [this.#em, this.#measureText(label)];
    const pixels = lines.flatMap(({ points }) => points.map(([x, y]) => [xScale.toPixel(x), yScale.toPixel(y)]));
    const candidates = [xScale.startPixel + 0.4 * em, xScale.endPixel - width].flatMap((left) =>
      [baselineY + 0.9 * em, baselineY - 0.9 * em].map((centreY) => {
        const overlaps = pixels.filter(([x, y]) => x >= left && x <= left + width && Math.abs(y - centreY) < 0.45 * em);
        return { left, centreY, overlapCount: overlaps.length };
      }),
    );
    const [{ left, centreY }] = candidates.toSorted((first, second) => first.overlapCount - second.overlapCount);
    this.#drawText(label, left, centreY, "left");
  }

  // A label stands beside its symbol, above the plot, and is omitted where it would overlap another.
  #drawMarkLane(width) {
    const context = this.#context;
    const em = this.#em;
    const tipY = this.yScale.endPixel - 0.1 * em;
    let occupiedUntil = 0;
    this.markGroups.forEach(({ pixel, marks }, index) => {
      context.fillStyle = COLOURS.muted;
      context.fill(new Path2D(`M ${pixel} ${tipY} l ${-0.3 * em} ${-0.6 * em} h ${0.6 * em} z`));
      const label = marks.length === 1 ? marks[0].label : marks.length === 2 ? marks.map((mark) => mark.label).join("; ") : `${marks.length} events`;
      const labelWidth = this.#measureText(label) + em;
      const fitsLeft = pixel - labelWidth > occupiedUntil;
      const fitsRight = pixel + labelWidth < (this.markGroups[index + 1]?.pixel ?? width);
      if (fitsLeft) this.#drawText(label, pixel - 0.5 * em, tipY - 0.5 * em, "right");
      else if (fitsRight) this.#drawText(label, pixel + 0.5 * em, tipY - 0.5 * em, "left");
      occupiedUntil = pixel + (!fitsLeft && fitsRight ? labelWidth : 0);
    });
  }

  #drawLine({ points, colour, isDashed, hasMarkers, emphasisesLast, intervals = [] }) {
    const { xScale, yScale } = this;
    const context = this.#context;
    const lineWidth = this.#em / (isDashed ? 10 : 7.5);
    const toPixels = ([x, y]) => [xScale.toPixel(x), yScale.toPixel(y)];
    const pixels = points.map(toPixels);
    context.save();
    context.beginPath();
    context.rect(xScale.startPixel, yScale.endPixel - 2, xScale.endPixel - xScale.startPixel, yScale.startPixel - yScale.endPixel + 4);
    context.clip();
    this.#drawPath(pixels, colour, lineWidth, isDashed ? [4 * lineWidth, 2 * lineWidth] : []);
    for (const [x, low, high] of intervals) this.#drawPath([toPixels([x, low]), toPixels([x, high])], colour, 1.5);
    context.restore();
    if (!hasMarkers && points.length > 1) return;
    pixels.forEach((pixel, index) => {
      const radius = emphasisesLast && index === pixels.length - 1 ? 0.37 : 0.2;
      if (xScale.contains(points[index][0])) this.#drawCircle(pixel, radius * this.#em, colour);
    });
  }

  #drawBubbles({ points, colour }) {
    this.#context.globalAlpha = 0.6;
    for (const [x, y, share] of points) {
      this.#drawCircle([this.xScale.toPixel(x), this.yScale.toPixel(y)], 1 + 1.2 * this.#em * Math.sqrt(share), colour);
    }
    this.#context.globalAlpha = 1;
  }

  #drawCorner({ x, y, label }) {
    const [anchorX, anchorY] = [this.xScale.toPixel(x ? 0.96 : 0.04), this.yScale.toPixel(y ? 0.76 : 0.24)];
    const maxWidth = 0.45 * (this.xScale.endPixel - this.xScale.startPixel);
    label.split("\n").forEach((text, row) => {
      this.#drawText(text, anchorX, anchorY + (row - 0.5) * this.#em, x ? "right" : "left", maxWidth);
    });
  }

  #drawVerticalLine(x, ...style) {
    this.#drawPath([[x, this.yScale.endPixel], [x, this.yScale.startPixel]], ...style);
  }

  // A NaN coordinate leaves a gap.
  #drawPath(pixels, colour, lineWidth = 1, dashPattern = []) {
    const context = this.#context;
    Object.assign(context, { strokeStyle: colour, lineWidth });
    context.setLineDash(dashPattern);
    context.beginPath();
    pixels.forEach(([x, y], index) => (Number.isFinite(pixels[index - 1]?.[1]) ? context.lineTo(x, y) : context.moveTo(x, y)));
    context.stroke();
  }

  #drawCircle([x, y], radius, colour) {
    const context = this.#context;
    context.fillStyle = colour;
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.fill();
  }

  #drawText(text, x, y, textAlign, maxWidth) {
    Object.assign(this.#context, { textAlign, textBaseline: "middle", fillStyle: COLOURS.muted });
    this.#context.fillText(text, x, y, maxWidth);
  }

  #measureText(text) {
    return this.#context.measureText(text).width;
  }
}
