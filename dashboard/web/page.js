// The dashboard's Vue component. It owns the page's local state, and connects the drawing modules to the server.
import { Connection, decodeMessage } from "./connection.js";
import { ChartPanel } from "./drawing/charts.js";
import { createSubscriptedText, renderIfChanged, renderInspection, renderLegend, renderPayoffTables } from "./drawing/dom.js";
import { ControlList, syncField } from "./drawing/fields.js";
import { formatCount } from "./drawing/format.js";
import { listenForPointer, listenForShortcuts } from "./drawing/pointer.js";
import { PopulationCanvas } from "./drawing/population_canvas.js";
import { UploadStore, saveDownload } from "./files.js";
import { readStoredValue, writeStoredValue } from "./storage.js";
import { Timeline } from "./timeline.js";
import { UrlState } from "./url_state.js";

const PAPER_TITLES = { punishment: "Punishment", "dual-process": "Dual process" };
const UNSET_READ_OPTIONS = { layout: "", columns: "", header: "", delimiter: "" };
const HEADER_LABELS = { true: "a header", false: "no header" };
const SWEEP_STORAGE_KEY = "sweeps";
const UPLOAD_CHOICE = ["", "upload a file…"];

export const page = {
  data: () => ({
    ui: null,
    notice: null,
    runCount: 1,
    selectedRunIndex: 0,
    downloadRunIndex: null,
    brushAction: "",
    brushRadius: 6,
    helpText: null,
    searchQuery: "",
    storedNetworks: [],
    readOptions: { ...UNSET_READ_OPTIONS },
    sweepForm: {},
    sweepProgress: null,
    canBranch: false,
    hasInspection: false,
    hasUploadedNetwork: false,
    isOffline: false,
    isPresenting: false,
    isReplaying: false,
    headerLabels: HEADER_LABELS,
    paperTitles: PAPER_TITLES,
  }),

  computed: {
    editedRunIndex() {
      return Math.min(this.selectedRunIndex, this.ui.runs.length - 1);
    },
    editedRun() {
      return this.ui?.runs[this.editedRunIndex];
    },
    isPainting() {
      return this.ui.brushes.some(([action]) => action === this.brushAction);
    },
    speedLabel() {
      return this.ui.speed ? `${formatCount(this.ui.speed)} per frame` : "max speed";
    },
    otherModels() {
      return this.ui.models.filter((model) => !(model in PAPER_TITLES));
    },
  },

  created() {
    const sync = (field, { value }) => syncField(field, value);
    this.$options.directives.sync = { inserted: sync, componentUpdated: sync }; // ipyvue ignores the option `directives`
    // These are not in `data`, so that a frame does not make Vue render the page.
    this.abortController = new AbortController();
    const { signal } = this.abortController;
    this.connection = new Connection({
      postMessage: (message, buffers) => this.postMessage(message, buffers),
      drawFrame: (frame) => this.drawFrame(frame),
      isPlaying: () => this.ui?.isPlaying,
      onOffline: (isOffline) => (this.isOffline = isOffline),
    }, signal);
    this.urlState = new UrlState((query) => this.sendCommand("open_url", { query }), signal);
    this.uploads = new UploadStore(this.connection, (networks) => (this.storedNetworks = networks));
    Object.assign(this, { populationCanvases: new WeakMap(), idleCallbacks: [], selection: null, components: null });
    listenForShortcuts({
      " ": () => this.togglePlaying(),
      s: () => this.sendCommand("step"),
      r: () => this.sendCommand("reset"),
      p: () => (this.isPresenting = !this.isPresenting),
    }, signal);
  },

  mounted() {
    document.title = "cooplab";
    this.$watch(() => [this.editedRun, this.storedNetworks], () => this.components && this.renderSettings());
    this.urlState.openCurrentUrl();
    for (const sweep of readStoredValue(SWEEP_STORAGE_KEY) ?? []) this.connection.send("restore_sweep", sweep);
    this.savedCommands = this.connection.takeSavedCommands();
    this.connection.requestFrame();
  },

  destroyed() {
    this.abortController.abort();
  },

  methods: {
    formatCount,

    // Commands

    sendCommand(command, details) {
      this.notice = null;
      this.connection.send(command, details);
    },
    togglePlaying() {
      this.sendCommand("set_playing", { is_playing: !this.ui?.isPlaying });
    },
    setParameter(name, value) {
      if (name === "network" && value === UPLOAD_CHOICE[0]) {
        this.renderSettings();
        this.$refs.networkFile.click();
      } else {
        this.sendCommand("set_parameter", { run_index: this.editedRunIndex, name, value });
      }
    },
    // Waits for pending edits, so that the URL of the current model includes them.
    navigate(getQuery) {
      this.components.liveControls.flush();
      if (!this.connection.isBusy) this.notice = null;
      this.idleCallbacks.push(() => {
        this.urlState.write();
        this.connection.send("open_url", { query: getQuery() });
      });
      this.connection.send("refresh");
    },
    switchModel(model) {
      if (model !== this.ui.model) this.navigate(() => this.urlState.getModelQuery(model, this.ui.isPlaying));
    },
    openLesson(name) {
      this.navigate(() => `lesson=${name}`);
    },
    goToRound(field) {
      if (field.value.trim()) this.sendCommand("go_to_round", { text: field.value });
      field.value = "";
    },
    zoomToChange(round) {
      const length = Math.max(10, Math.min(this.components.timeline.lastRound - round, round / 10 + 1000, 300_000));
      const zoom = [Math.max(0, Math.floor(round - length / 10)), Math.ceil(round + length)];
      this.sendCommand("set_time_axis", { time_scale: "linear", zoom });
    },
    selectSite(runIndex, site, revealsInspector = false) {
      Object.assign(this, { selection: { runIndex, site }, revealsInspector });
      this.sendCommand("select_site", { run_index: runIndex, site });
    },
    runNoticeAction() {
      const { command, ...details } = this.notice.action;
      this.sendCommand(command, details);
    },
    startSweep() {
      const entries = Object.entries(this.sweepForm).map(([name, value]) => [name, String(value ?? "").trim() || null]);
      this.sendCommand("start_sweep", { run_index: this.editedRunIndex, form: Object.fromEntries(entries) });
    },

    // Files

    download(formatName) {
      this.$refs.downloadMenu.open = false;
      this.sendCommand("download_run", { format_name: formatName, run_index: this.downloadRunIndex });
    },
    async uploadFile(fileType, field) {
      const [file] = field.files;
      const maxBytes = this.ui.maxUploadBytes[fileType];
      this.notice = null;
      if (file?.size > maxBytes) {
        this.notice = { text: `A ${fileType} file must be at most ${maxBytes / 2 ** 20} MB, not ${(file.size / 2 ** 20).toFixed(1)} MB.` };
      } else if (file) {
        this.lastFile = { kind: fileType, name: file.name, content: await file.arrayBuffer() };
        this.hasUploadedNetwork = fileType === "network";
        this.readOptions = { ...UNSET_READ_OPTIONS };
        this.sendLastFile();
      }
      field.value = "";
    },
    sendLastFile() {
      const { kind } = this.lastFile;
      const hints = Object.fromEntries(Object.entries(this.readOptions).filter(([, value]) => value));
      const useUpload = (key) => this.sendCommand("use_upload", { run_index: this.editedRunIndex, file_type: kind, key });
      this.uploads.upload({ ...this.lastFile, hints }, useUpload);
    },
    describeReadOptions(options) {
      return Object.entries(options).map(([name, value]) => (name === "header" ? HEADER_LABELS[value] : `${name} ${value}`)).join("; ");
    },
    applyReadOptions(options) {
      this.readOptions = { ...UNSET_READ_OPTIONS, ...options, header: String(options.header ?? "") };
      this.sendLastFile();
    },

    // Messages from the server. ipyvue calls the method whose name has this prefix.

    jupyter_receiveMessage(type, encodedContent, buffers) {
      const content = decodeMessage(encodedContent, buffers);
      if (type === "frame") this.connection.receiveFrame(content);
      if (type === "download") saveDownload(content);
      if (type === "uploadRequest") this.uploads.handleRequest(content);
      if (type === "uploadReceipt") this.uploads.handleReceipt(content);
      if (type === "notice") {
        this.notice = content;
        if (content.keepsUrl) this.urlState.keepRejectedUrl();
      }
    },

    // Rendering

    async drawFrame(frame) {
      const isCurrent = !this.connection.isBusy && !this.uploads.isBusy;
      if (frame.interface) this.setInterface(frame.interface);
      if (String(this.sweepProgress) !== String(frame.sweepProgress)) this.sweepProgress = frame.sweepProgress;
      this.runCount = frame.populations.length;
      this.hasInspection = Boolean(frame.inspection);
      this.isReplaying = Boolean(frame.replayProgress);
      this.canBranch = !frame.isAtPresent && frame.round < frame.presentRound;
      if (isCurrent) this.saveState(frame);
      await this.$nextTick();

      if (!this.components) this.createComponents();
      frame.populations.forEach((_, runIndex) => this.drawPopulation(frame, runIndex));
      this.drawTimeline(frame, isCurrent);
      if (frame.charts) this.components.chartPanel.draw(frame.charts);
      if (frame.inspection) renderInspection(this.$refs.inspection, frame.inspection);
      if (isCurrent) this.runIdleTasks(frame);
    },
    setInterface(ui) {
      this.ui = Object.freeze(ui);
      if (ui.runs.length === 1) this.selectedRunIndex = 0;
    },
    saveState(frame) {
      this.selection = frame.inspection;
      this.urlState.update(this.ui, frame);
      if (this.ui === this.savedInterface) return;
      this.savedInterface = this.ui;
      writeStoredValue(SWEEP_STORAGE_KEY, this.ui.savedSweeps);
    },
    runIdleTasks(frame) {
      if (this.revealsInspector) this.$refs.inspection?.parentElement.scrollIntoView({ block: "nearest" });
      this.revealsInspector = false;
      if (!frame.replayProgress) {
        for (const { command, id: _id, ...details } of this.savedCommands.splice(0)) this.connection.send(command, details);
      }
      for (const callback of this.idleCallbacks.splice(0)) callback(frame);
    },
    createComponents() {
      const controlHandlers = {
        onChange: this.setParameter,
        isPlaying: () => this.ui.isPlaying,
        onHelp: (text) => (this.helpText = text),
      };
      this.components = {
        liveControls: new ControlList(this.$refs.liveControls, controlHandlers),
        initialControls: new ControlList(this.$refs.initialControls, controlHandlers),
        timeline: new Timeline(this.$refs.timeline, (round, isExact) => this.sendCommand("seek", { round, is_exact: isExact })),
        chartPanel: new ChartPanel(this.$refs.chartPanel, {
          onZoom: (...zoom) => this.sendCommand("set_time_axis", { time_scale: this.ui.timeScale, zoom }),
          onSeek: (round) => this.sendCommand("seek", { round, is_exact: false }),
          onPointClick: (sweepIndex, pointIndex) => this.sendCommand("open_sweep_point", { sweep_index: sweepIndex, point_index: pointIndex }),
        }),
      };
      this.renderSettings();
    },
    renderSettings() {
      const { controls, payoffTables, sweepForm } = this.editedRun;
      const addUploads = (control) => ({ ...control, choices: [...new Map([...control.choices, ...this.storedNetworks]), UPLOAD_CHOICE] });
      const allControls = controls.map((control) => (control.name === "network" ? addUploads(control) : control));
      this.components.liveControls.render(allControls.filter(({ isLive }) => isLive));
      this.components.initialControls.render(allControls.filter(({ isLive }) => !isLive));
      renderPayoffTables(this.$refs.payoffTables, payoffTables);
      if (sweepForm) this.updateSweepForm(sweepForm.defaults);
    },
    // A field that the user has edited keeps its text, unless the model or the parameter has changed.
    updateSweepForm(defaults) {
      const previous = this.sweepDefaults ?? {};
      const isSameModel = previous.model === this.ui.model;
      const isSameParameter = isSameModel && previous.parameter === defaults.parameter;
      const isEdited = (name) => String(this.sweepForm[name]) !== String(previous[name]);
      const keepsValue = (name) => (["replicates", "rounds"].includes(name) ? isSameModel : isSameParameter) && isEdited(name);
      this.sweepForm = Object.fromEntries(Object.entries(defaults).map(([name, value]) => [name, keepsValue(name) ? this.sweepForm[name] : value]));
      this.sweepDefaults = { ...defaults, model: this.ui.model };
    },
    getPopulationCanvas(runIndex) {
      const canvas = this.$refs.figures[runIndex].querySelector("canvas");
      if (this.populationCanvases.has(canvas)) return this.populationCanvases.get(canvas);
      const populationCanvas = new PopulationCanvas(canvas);
      let wasPlaying = false;
      listenForPointer(populationCanvas, {
        isPainting: () => this.isPainting,
        getSelectedSite: () => (this.selection?.runIndex === runIndex ? this.selection.site : null),
        onSelect: (site, isFromPointer) => this.selectSite(runIndex, site, isFromPointer),
        onPaint: (sites) => this.sendCommand("paint", { run_index: runIndex, sites, radius: this.brushRadius, action: this.brushAction }),
        // The run pauses during a stroke, so that the stroke is one change.
        onStrokeStart: () => {
          wasPlaying = this.ui.isPlaying;
          if (wasPlaying) this.sendCommand("set_playing", { is_playing: false });
        },
        onStrokeEnd: () => wasPlaying && this.connection.send("set_playing", { is_playing: true }),
      });
      this.populationCanvases.set(canvas, populationCanvas);
      return populationCanvas;
    },
    drawPopulation(frame, runIndex) {
      const { name, round, status, codes, palette, legend } = frame.populations[runIndex];
      const figure = this.$refs.figures[runIndex];
      const populationCanvas = this.getPopulationCanvas(runIndex);
      const roundText = round === frame.round ? "" : `round ${formatCount(round)}`;
      renderIfChanged(figure.querySelector(".run-name"), name, createSubscriptedText);
      figure.querySelector(".run-status").textContent = [roundText, status].filter(Boolean).join(", ");
      renderLegend(figure.querySelector(".legend"), legend);
      if (frame.layouts) populationCanvas.setLayout(frame.layouts[runIndex]);
      populationCanvas.draw({ codes, palette, selectedSite: frame.inspection?.runIndex === runIndex ? frame.inspection.site : null });
    },
    drawTimeline(frame, isCurrent) {
      const { round, firstRound, presentRound, lastRound, isAtPresent, replayProgress, roundsPerSecond } = frame;
      const rateText = roundsPerSecond ? `${formatCount(Number(roundsPerSecond.toPrecision(2)))} per second` : "";
      this.$refs.round.textContent = `round ${formatCount(round)}`;
      this.$refs.rate.textContent = isAtPresent ? rateText : `present: ${formatCount(presentRound)}`;
      this.components.timeline.update(firstRound, lastRound, isCurrent ? (replayProgress?.[1] ?? round) : null);
      if (replayProgress) Object.assign(this.$refs.replayProgress, { max: replayProgress[1] || 1, value: replayProgress[0] });
    },
  },
};
