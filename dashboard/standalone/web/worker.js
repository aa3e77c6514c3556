// Plays the page's runs in lockstep. It answers each request with one frame.
import { RuleFault } from "../../../engine/backends/javascript/population.js";
import { colourLayer, inspectPlayer } from "./layers.js";
import { Run } from "./run.js";
import { NO_PLAYER } from "./space.js";

// The clock is read about once in this many player updates.
const UPDATES_PER_SLICE = 100_000;

let runs = [];
let selection = null;
let faultMessage = null;
let isRestarted = false;

const COMMANDS = {
  load({ descriptions }) {
    runs = descriptions.map((description) => new Run(description));
    COMMANDS.restart({});
  },

  // `seeds` has a decimal string for each run.
  restart({ seeds = runs.map((run) => run.seed) }) {
    [faultMessage, isRestarted] = [null, true];
    for (const [index, run] of runs.entries()) run.reset(seeds[index]);
    for (const run of runs) run.start();
  },

  advance({ roundCount, timeoutMs }) {
    const deadline = performance.now() + timeoutMs, lastRound = runs[0].round + roundCount;
    const sliceLength = Math.ceil(UPDATES_PER_SLICE / runs[0].population.playerCount);
    while (!faultMessage && runs[0].round < lastRound && performance.now() < deadline) {
      const round = Math.min(runs[0].round + sliceLength, lastRound);
      for (const run of runs) run.advanceTo(round);
    }
  },

  setParameter({ runIndex, name, value }) {
    runs[runIndex].setParameter(name, value);
  },

  paint({ runIndex, sites, radius, action }) {
    runs[runIndex].paint(runs[runIndex].space.findPlayersNear(sites, radius), action);
  },

  // The selection follows a player that moves.
  select({ runIndex, site }) {
    selection = site === null ? null : { runIndex, site, player: runs[runIndex].space.listOccupants()[site] };
  },
};

function createFrame(layerKey) {
  const frame = { isRestarted, faultMessage, runs: runs.map((run) => describeRun(run, layerKey)) };
  isRestarted = false;
  if (!selection) return frame;
  const { runIndex, player } = selection, run = runs[runIndex];
  const site = player === NO_PLAYER ? selection.site : run.space.getSite(player);
  return { ...frame, inspection: { runIndex, site, ...inspectPlayer(run, player) } };
}

function describeRun(run, requestedKey) {
  const { layers } = run.description, layerKey = Object.hasOwn(layers, requestedKey) ? requestedKey : Object.keys(layers)[0];
  const { round, seed, values } = run;
  return {
    round, seed, values, layerKey, ...colourLayer(run, layers[layerKey]),
    row: run.measure(), newRows: run.takeNewRows(), newChanges: run.takeNewChanges(), edges: run.space.rewiredEdges,
  };
}

self.onmessage = ({ data: { commands, layerKey } }) => {
  for (const command of commands) {
    try {
      COMMANDS[command.type](command);
    } catch (error) {
      if (!(error instanceof RuleFault)) throw error;
      faultMessage = error.message;
    }
  }
  self.postMessage(createFrame(layerKey));
};
