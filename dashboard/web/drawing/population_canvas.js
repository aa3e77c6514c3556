// Draws a population on a square canvas, and converts pointer positions to sites. A site is a cell or a node.
import { COLOURS } from "./format.js";
import { NodeRaster } from "./node_raster.js";

const ARROW_OFFSETS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const STROKE_SAMPLES_PER_SIDE = 100;
const DENSE_SEGMENT_COUNT = 2000;

export class PopulationCanvas {
  #layout = null;
  #state = null;
  #segments = [];
  #background = null;
  #nodeRaster = null;
  #cellCanvas = new OffscreenCanvas(1, 1);

  // The canvas fills the largest square in its parent element.
  constructor(canvas) {
    this.canvas = canvas;
    new ResizeObserver(() => this.#redraw()).observe(canvas.parentElement);
  }

  // A lattice is {side}. Any other space is {positions, radius, edges?, members?, groupSizes?, names?}:
  // flat arrays of (x, y) in the unit square, of (source, target), and of the members of one group after another.
  setLayout(layout) {
    // While only the links change, the nodes keep their pixels.
    const previous = this.#layout?.positions;
    const hasSameNodes = previous?.length === layout.positions?.length && previous?.every((value, index) => value === layout.positions[index]);
    if (!hasSameNodes || layout.radius !== this.#layout.radius) this.#nodeRaster = null;
    this.#layout = layout;
    this.#segments = layout.positions ? listSegments(layout) : [];
    this.#background = null;
  }

  // `codes` holds an index into `palette` for each site. `palette` holds colours as "#rrggbb".
  draw({ codes, palette, selectedSite = null }) {
    this.#state = { codes, palette, selectedSite };
    this.#redraw();
  }

  // The position of a pointer event in the unit square.
  getPointerPosition(event) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const position = [(event.clientX - left) / width, (event.clientY - top) / height];
    return position.map((coordinate) => Math.min(Math.max(coordinate, 0), 0.9999));
  }

  getSiteAt([x, y]) {
    const { side, positions } = this.#layout;
    if (!positions) return Math.floor(y * side) * side + Math.floor(x * side);
    let [nearestSite, minDistance] = [0, Infinity];
    for (let site = 0; site < positions.length / 2; site++) {
      const distance = (positions[2 * site] - x) ** 2 + (positions[2 * site + 1] - y) ** 2;
      if (distance < minDistance) [nearestSite, minDistance] = [site, distance];
    }
    return nearestSite;
  }

  // Interpolates, because a fast stroke reports only a few pointer positions.
  getSitesBetween(start, end) {
    const stepCount = Math.ceil(STROKE_SAMPLES_PER_SIDE * Math.hypot(end[0] - start[0], end[1] - start[1]));
    const interpolate = (step) => start.map((value, axis) => value + ((end[axis] - value) * step) / (stepCount || 1));
    return [...new Set(Array.from({ length: stepCount + 1 }, (_, step) => this.getSiteAt(interpolate(step))))];
  }

  // The site that an arrow key moves to. A lattice wraps around, and nodes are visited in index order.
  getAdjacentSite(site, arrowKey) {
    const { side, positions } = this.#layout;
    const [rowOffset, columnOffset] = ARROW_OFFSETS[arrowKey];
    if (site === null) return this.getSiteAt([0.5, 0.5]);
    if (positions) return (site + rowOffset + columnOffset + positions.length / 2) % (positions.length / 2);
    const row = (Math.floor(site / side) + rowOffset + side) % side;
    return row * side + ((site + columnOffset + side) % side);
  }

  // An empty string on a lattice.
  getSiteName(site) {
    const { positions, names } = this.#layout;
    return positions ? (names?.[site] ?? `Player ${site}`) : "";
  }

  get isReady() {
    return Boolean(this.#layout && this.#state);
  }

  #redraw() {
    if (!this.isReady || !this.canvas.isConnected) return;
    const size = this.#resize();
    const context = this.canvas.getContext("2d");
    if (this.#layout.positions) this.#drawNodes(context, size);
    else this.#drawCells(context, size);
    if (this.#state.selectedSite !== null) this.#drawSelection(context, size);
  }

  // Returns the side of the canvas in device pixels.
  #resize() {
    const { canvas } = this;
    const { clientWidth, clientHeight } = canvas.parentElement;
    const maxSize = Math.floor(Math.min(clientWidth, clientHeight) * devicePixelRatio);
    // An integer number of pixels per cell keeps the cells equal, unless that wastes too much space.
    const alignedSize = maxSize - (maxSize % (this.#layout.side ?? 1));
    const size = Math.max(1, alignedSize > 0.85 * maxSize ? alignedSize : maxSize);
    if (canvas.width !== size || canvas.height !== size) {
      canvas.width = canvas.height = size;
      canvas.style.width = canvas.style.height = `${size / devicePixelRatio}px`;
      this.#background = this.#nodeRaster = null;
    }
    return size;
  }

  #drawCells(context, size) {
    const { side } = this.#layout;
    const { codes, palette } = this.#state;
    const colourBytes = Uint8Array.from(palette.flatMap((colour) => [...parseColour(colour), 255]));
    const pixelValues = new Uint32Array(colourBytes.buffer);
    const image = new ImageData(side, side);
    const pixels = new Uint32Array(image.data.buffer);
    for (let site = 0; site < pixels.length; site++) pixels[site] = pixelValues[codes[site]];
    if (this.#cellCanvas.width !== side) this.#cellCanvas = new OffscreenCanvas(side, side);
    this.#cellCanvas.getContext("2d").putImageData(image, 0, 0);
    context.imageSmoothingEnabled = size < side;
    context.drawImage(this.#cellCanvas, 0, 0, size, size);
  }

  #drawNodes(context, size) {
    const { positions, radius } = this.#layout;
    const { codes, palette } = this.#state;
    this.#background ??= this.#createBackground(size);
    this.#nodeRaster ??= new NodeRaster(positions, radius, size);
    const image = new ImageData(this.#background.data.slice(), size, size);
    this.#nodeRaster.paint(image.data, codes, palette.map(parseColour), parseColour(COLOURS.text));
    context.putImageData(image, 0, 0);
  }

  #createBackground(size) {
    const context = new OffscreenCanvas(size, size).getContext("2d", { willReadFrequently: true });
    context.fillStyle = "white";
    context.fillRect(0, 0, size, size);
    const isDense = this.#segments.length > DENSE_SEGMENT_COUNT;
    context.strokeStyle = context.fillStyle = isDense ? "#e3e7ec" : "#b9c2cd";
    drawSegments(context, this.#segments, size, isDense ? 0 : 5);
    return context.getImageData(0, 0, size, size);
  }

  #drawSelection(context, size) {
    const { side, positions, radius = 0.7 / side } = this.#layout;
    const site = this.#state.selectedSite;
    const [x, y] = positions
      ? [positions[2 * site], positions[2 * site + 1]]
      : [((site % side) + 0.5) / side, (Math.floor(site / side) + 0.5) / side];
    context.strokeStyle = context.fillStyle = COLOURS.text;
    context.lineWidth = 1.2 * devicePixelRatio;
    drawSegments(context, this.#segments.filter(({ sites }) => sites.includes(site)), size, 8 * devicePixelRatio);
    context.strokeStyle = COLOURS.highlight;
    context.lineWidth = 3 * devicePixelRatio;
    context.beginPath();
    context.arc(x * size, y * size, radius * size + 4 * devicePixelRatio, 0, 2 * Math.PI);
    context.stroke();

    const label = [this.getSiteName(site), x * size, (y + (y < 0.5 ? 0.07 : -0.06)) * size];
    context.font = `600 ${size / 28}px system-ui`;
    Object.assign(context, { textAlign: x < 0.5 ? "left" : "right", strokeStyle: "white", fillStyle: COLOURS.text, lineWidth: 5 });
    context.strokeText(...label);
    context.fillText(...label);
  }
}

function parseColour(colour) {
  return [1, 3, 5].map((offset) => Number.parseInt(colour.slice(offset, offset + 2), 16));
}

// An edge is one segment. A group is a segment from each member to the members' centroid.
function listSegments({ positions, edges = [], members = [], groupSizes = [] }) {
  const getPosition = (site) => [positions[2 * site], positions[2 * site + 1]];
  const segments = [];
  for (let offset = 0; offset < edges.length; offset += 2) {
    const sites = [edges[offset], edges[offset + 1]];
    segments.push({ sites, start: getPosition(sites[0]), end: getPosition(sites[1]), isGroup: false });
  }
  let firstMember = 0;
  for (const groupSize of groupSizes) {
    const sites = Array.from(members.slice(firstMember, firstMember + groupSize));
    const centroid = [0, 1].map((axis) => sites.reduce((sum, site) => sum + positions[2 * site + axis], 0) / groupSize);
    for (const site of sites) segments.push({ sites, start: getPosition(site), end: centroid, isGroup: true });
    firstMember += groupSize;
  }
  return segments;
}

// A square of `markerSize` pixels marks the centroid of each group.
function drawSegments(context, segments, size, markerSize) {
  context.beginPath();
  for (const { start, end, isGroup } of segments) {
    context.moveTo(start[0] * size, start[1] * size);
    context.lineTo(end[0] * size, end[1] * size);
    if (isGroup && markerSize) context.fillRect(end[0] * size - markerSize / 2, end[1] * size - markerSize / 2, markerSize, markerSize);
  }
  context.stroke();
}
