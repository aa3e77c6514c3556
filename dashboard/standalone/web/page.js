// The exported page: it connects the dashboard's drawing modules to the worker. page.py writes the description.
import { decodeArray } from "../../../engine/backends/javascript/population.js";
import { ChartPanel } from "../../web/drawing/charts.js";
import { createElement, renderIfChanged, renderInspection, renderLegend } from "../../web/drawing/dom.js";
import { ControlList, syncField } from "../../web/drawing/fields.js";
import { formatCount } from "../../web/drawing/format.js";
import { listenForPointer, listenForShortcuts } from "../../web/drawing/pointer.js";
import { PopulationCanvas } from "../../web/drawing/population_canvas.js";
import { WorkerConnection } from "./connection.js";
import { History, createCharts } from "./history.js";
import { parseControlValue, parseSeed } from "./validation.js";

const MAX_RANDOM_SEED = 1_000_000;
// Charts cost far more to draw than boards, so playback redraws them less often.
const CHART_INTERVAL_MS = 250;

const getElement = (id) => document.getElementById(id);

export class Page {
  isPlaying = true;
  frame = null;
  #description;
  #isStroking = false;
  #isDrawScheduled = false;
  #lastChartTime = -Infinity;
  #editedRunIndex = 0;
  #controlList;

  constructor(description, workerSource) {
    this.#description = description;
    this.connection = new WorkerConnection(workerSource, {
      getLayerKey: () => getElement("layer").value,
      getRoundsPerFrame: () => (this.isPlaying && !this.#isStroking ? Number(getElement("speed").value) || Infinity : 0),
      onFrame: (frame) => this.#receiveFrame(frame),
      onError: (message) => this.#showError(`The simulation stopped: ${message}`),
    });
    this.connection.send("load", { descriptions: description.runs });
    this.boards = description.runs.map((run, runIndex) => this.#createBoard(run, runIndex));
    this.chartPanel = new ChartPanel(getElement("charts"));
    this.#controlList = new ControlList(getElement("controls"), {
      isPlaying: () => this.isPlaying,
      onChange: (name, input) => this.#setParameter(name, input),
    });
    this.#listenForInput();
  }

  #createBoard({ layout }, runIndex) {
    const element = getElement(`board-${runIndex}`), canvas = new PopulationCanvas(element.querySelector("canvas"));
    const decodeField = ([name, value]) => [name, value?.dtype ? decodeArray(value) : value];
    const board = { element, canvas, layout: Object.fromEntries(Object.entries(layout).map(decodeField)) };
    canvas.setLayout(board.layout);
    listenForPointer(canvas, {
      isPainting: () => this.#getBrushAction(runIndex) >= 0,
      getSelectedSite: () => this.#getSelectedSite(runIndex),
      onSelect: (site) => this.connection.send("select", { runIndex, site }),
      onPaint: (sites) => {
        const radius = Number(getElement("brush-radius").value);
        this.connection.send("paint", { runIndex, sites, radius, action: this.#getBrushAction(runIndex) });
      },
      // Playback waits during a stroke, so that the stroke belongs to one round.
      onStrokeStart: () => (this.#isStroking = true),
      onStrokeEnd: () => {
        this.#isStroking = false;
        this.connection.resume();
      },
    });
    return board;
  }

  #listenForInput() {
    const togglePlayback = () => this.#setPlaying(!this.isPlaying);
    const step = () => {
      this.#setPlaying(false);
      this.connection.send("advance", { roundCount: 1, timeoutMs: Infinity });
    };
    const restart = () => this.#restart();
    listenForShortcuts({ " ": togglePlayback, s: step, r: restart });
    const listeners = {
      "play click": togglePlayback,
      "step click": step,
      "restart click": restart,
      "random-seed click": () => this.#restart(String(Math.floor(Math.random() * MAX_RANDOM_SEED))),
      "seed change": ({ target }) => this.#validate(() => this.#restart(parseSeed(target.value.trim()))),
      "layer change": () => this.connection.send("advance", { roundCount: 0 }),
      "close-inspector click": () => this.connection.send("select", { site: null }),
      "edited-run change": ({ target }) => {
        this.#controlList.flush();
        this.#editedRunIndex = Number(target.value);
      },
    };
    for (const [key, listener] of Object.entries(listeners)) {
      const [id, eventType] = key.split(" ");
      getElement(id).addEventListener(eventType, listener);
    }
    document.addEventListener("change", () => this.#scheduleDraw());
  }

  // -1 if the tool is the inspector, or if this run cannot be painted.
  #getBrushAction(runIndex) {
    return this.#description.runs[runIndex].painting.actions.findIndex(({ name }) => name === getElement("tool").value);
  }

  #getSelectedSite(runIndex) {
    return this.frame?.inspection?.runIndex === runIndex ? this.frame.inspection.site : null;
  }

  #setPlaying(isPlaying) {
    this.isPlaying = isPlaying && !this.frame?.faultMessage;
    getElement("play").textContent = this.isPlaying ? "Pause" : "Play";
    this.connection.resume();
    this.#scheduleDraw();
  }

  // A new seed is for the edited run, and for any run that shares its seed.
  #restart(seed = null) {
    const seeds = (this.frame ?? this.#description).runs.map((run) => run.seed);
    this.#controlList.flush();
    this.#showError("");
    this.connection.send("restart", { seeds: seeds.map((each) => (each === seeds[this.#editedRunIndex] ? (seed ?? each) : each)) });
  }

  #setParameter(name, input) {
    const runIndex = this.#editedRunIndex, control = this.histories[runIndex].getControl(name);
    this.#validate(() => this.connection.send("setParameter", { runIndex, name, value: parseControlValue(control, input) }));
  }

  #validate(applyInput) {
    try {
      applyInput();
      this.#showError("");
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      this.#showError(error.message);
    }
  }

  #showError(message) {
    getElement("error").textContent = message;
  }

  #receiveFrame(frame) {
    this.frame = frame;
    if (frame.isRestarted) this.histories = this.#description.runs.map((run) => new History(run));
    for (const [runIndex, run] of frame.runs.entries()) this.histories[runIndex].extend(run);
    if (frame.faultMessage) {
      this.#setPlaying(false);
      this.#showError(`${frame.faultMessage}. Reset to continue.`);
    }
    this.#scheduleDraw();
  }

  #scheduleDraw() {
    if (this.#isDrawScheduled || !this.frame) return;
    this.#isDrawScheduled = true;
    requestAnimationFrame(() => {
      this.#isDrawScheduled = false;
      this.#draw();
    });
  }

  #draw() {
    const { runs } = this.#description;
    const { seed, values, round } = this.frame.runs[this.#editedRunIndex];
    getElement("round").textContent = `round ${formatCount(round)}`;
    syncField(getElement("seed"), seed);
    this.#controlList.render(runs[this.#editedRunIndex].controls.map((control) => ({ ...control, value: values[control.name] })));
    for (const runIndex of runs.keys()) this.#drawBoard(runIndex);
    getElement("brush-radius").hidden = !getElement("tool").value || !runs[0].layout.side;
    this.#drawInspector();
    if (!this.isPlaying || performance.now() - this.#lastChartTime >= CHART_INTERVAL_MS) this.#drawCharts();
  }

  #drawCharts() {
    const { charts, runColours } = this.#description;
    this.#lastChartTime = performance.now();
    const visibleCharts = charts.filter((chart) => chart.isPrimary || getElement("all-charts").checked);
    this.chartPanel.draw(createCharts(visibleCharts, this.histories, { isLog: getElement("time-scale").value === "log", runColours }));
  }

  #drawBoard(runIndex) {
    const { element, canvas, layout } = this.boards[runIndex], { codes, legend, layerKey, edges, values } = this.frame.runs[runIndex];
    const { layers, name } = this.#description.runs[runIndex], history = this.histories[runIndex];
    if (edges) canvas.setLayout({ ...layout, edges });
    canvas.draw({ codes, palette: layers[layerKey].palette, selectedSite: this.#getSelectedSite(runIndex) });
    canvas.canvas.classList.toggle("painting", this.#getBrushAction(runIndex) >= 0);
    renderLegend(element.querySelector(".legend"), legend);
    if (!runIndex) getElement("layer").title = layers[layerKey].description;

    const otherValues = this.frame.runs.at(runIndex - 1).values;
    const differences = Object.keys(values).filter((key) => key in otherValues && values[key] !== otherValues[key]);
    const settings = differences.map((key) => `${history.getControl(key).title} ${values[key]}`);
    const cooperation = history.getCurrentValue("cooperation");
    const texts = [[name && `${name} (${runIndex ? "dashed" : "solid"})`, ...settings].join(", "), cooperation >= 0 && cooperation <= 1 ? `${(100 * cooperation).toFixed(1)}% cooperate` : ""];
    renderIfChanged(element.querySelector("figcaption"), texts, () => [createElement("b", {}, texts[0]), texts[1]]);
  }

  #drawInspector() {
    const { inspection } = this.frame;
    getElement("inspector").hidden = !inspection;
    if (!inspection) return;
    const { site, runIndex } = inspection, { canvas, layout: { side } } = this.boards[runIndex];
    const title = side ? `Row ${Math.floor(site / side)}, column ${site % side}` : canvas.getSiteName(site);
    renderInspection(getElement("inspection"), { ...inspection, title });
  }
}
