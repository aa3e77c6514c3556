// Where the players are, and who their neighbours are. spaces.py writes the description.
// A site is what the canvas draws: a cell of a lattice, or a node of any other space.
import { decodeArray } from "../../../engine/backends/javascript/population.js";

export const NO_PLAYER = -1;

export class Space {
  #side;
  #steps;
  #positions;
  #edges;

  constructor({ side, steps, positionsArray, endpointsArray, edges }, population) {
    this.#side = side;
    this.#steps = steps;
    this.#positions = population.arrays[positionsArray];
    this.playerCount = population.playerCount;
    this.siteCount = side ? side ** 2 : this.playerCount;
    // The kernels keep the endpoints current in a game that rewires links.
    this.rewiredEdges = population.arrays[endpointsArray];
    this.#edges = this.rewiredEdges ?? (edges && decodeArray(edges));
  }

  getSite(player) {
    return this.#positions ? this.#positions[player] : player;
  }

  // The player at each site, or NO_PLAYER.
  listOccupants() {
    const occupants = new Int32Array(this.siteCount).fill(NO_PLAYER);
    for (let player = 0; player < this.playerCount; player++) occupants[this.getSite(player)] = player;
    return occupants;
  }

  // On a lattice, the players at a distance of less than `radius` from any of `sites`. Elsewhere, those at `sites`.
  findPlayersNear(sites, radius) {
    if (!this.#side) return sites;
    const offsets = Array.from({ length: 2 * radius - 1 }, (_, index) => index + 1 - radius);
    const disc = offsets.flatMap((down) => offsets.map((right) => [down, right])).filter((step) => Math.hypot(...step) < radius);
    return this.#findShiftedPlayers(sites, disc);
  }

  // A mask of `players` and their neighbours.
  createNeighbourhoodMask(players) {
    const mask = createMask(players, this.playerCount), neighbourhood = mask.slice(), edges = this.#edges;
    if (this.#side) {
      for (const player of this.#findShiftedPlayers(players.map((each) => this.getSite(each)), this.#steps)) neighbourhood[player] = 1;
    } else if (edges) {
      for (let end = 0; end < edges.length; end++) neighbourhood[edges[end]] |= mask[edges[end ^ 1]];
    } else {
      neighbourhood.fill(1); // a well-mixed population
    }
    return neighbourhood;
  }

  #findShiftedPlayers(sites, steps) {
    const side = this.#side, occupants = this.listOccupants(), players = new Set();
    const wrap = (coordinate) => ((coordinate % side) + side) % side;
    for (const site of sites) {
      for (const [down, right] of steps) players.add(occupants[wrap(Math.floor(site / side) + down) * side + wrap(site + right)]);
    }
    players.delete(NO_PLAYER);
    return [...players];
  }
}

export function createMask(players, playerCount) {
  const mask = new Uint8Array(playerCount);
  for (const player of players) mask[player] = 1;
  return mask;
}
