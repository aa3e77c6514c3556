// Paints nodes into an image. The pixels that each node covers are computed once, because drawing
// thousands of arcs on a canvas takes most of a frame.

const OUTLINE_WIDTH = 0.8;
const MIN_OUTLINED_RADIUS = 5;

export class NodeRaster {
  #pixelOffsets = [];
  #sites = [];
  // The share of each pixel that lies within the node, and within the inner edge of its outline.
  #outerCoverages = [];
  #innerCoverages = [];
  #isLarge;

  // `positions` and `radius` are in the unit square, which is `size` pixels wide.
  constructor(positions, radius, size) {
    const pixelRadius = radius * size;
    const clamp = (value, max) => Math.min(Math.max(value, 0), max);
    const getRange = (centre) => [centre - pixelRadius - 1, centre + pixelRadius + 1].map((end) => clamp(Math.floor(end), size - 1));
    this.#isLarge = pixelRadius > MIN_OUTLINED_RADIUS;
    for (let site = 0; site < positions.length / 2; site++) {
      const [centreX, centreY] = [positions[2 * site] * size, positions[2 * site + 1] * size];
      const [[left, right], [top, bottom]] = [centreX, centreY].map(getRange);
      for (let y = top; y <= bottom; y++) {
        for (let x = left; x <= right; x++) {
          const depth = pixelRadius + 0.5 - Math.hypot(x + 0.5 - centreX, y + 0.5 - centreY);
          if (depth <= 0) continue;
          this.#pixelOffsets.push(4 * (y * size + x));
          this.#sites.push(site);
          this.#outerCoverages.push(clamp(depth, 1));
          this.#innerCoverages.push(clamp(depth - OUTLINE_WIDTH, 1));
        }
      }
    }
  }

  // `pixels` holds RGBA bytes. Each colour is [red, green, blue].
  paint(pixels, codes, colours, outlineColour) {
    // An outline would hide the colour of a small node, but a white node needs one.
    const edgeColours = colours.map((colour) => (this.#isLarge || Math.min(...colour) === 255 ? outlineColour : colour));
    for (let index = 0; index < this.#sites.length; index++) {
      const code = codes[this.#sites[index]];
      const outer = this.#outerCoverages[index];
      const inner = this.#innerCoverages[index];
      for (let channel = 0; channel < 3; channel++) {
        const offset = this.#pixelOffsets[index] + channel;
        pixels[offset] = (1 - outer) * pixels[offset] + (outer - inner) * edgeColours[code][channel] + inner * colours[code][channel];
      }
    }
  }
}
