// The server holds all state: the page sends commands, and draws the frames that come back.
import { readStoredValue, writeStoredValue } from "./storage.js";

// A command of these types replaces a queued one with the same target.
const REPLACEABLE_COMMANDS = ["set_parameter", "set_speed", "seek", "select_site"];
// Commands of these types are sent again after a reload, if the server has not acknowledged them.
const PERSISTENT_COMMANDS = ["set_parameter", "paint"];
const STORAGE_KEY = "unacknowledged";
const MAX_MERGED_SITES = 200;
const RESEND_TIMEOUT_MS = 3000;
const HIDDEN_FRAME_INTERVAL_MS = 1000;
const ARRAY_TYPES = { Uint8Array, Uint32Array, Float64Array };

// Restores the arrays and files that were sent as binary buffers. A matrix becomes an array of rows.
export function decodeMessage(value, buffers) {
  if (Array.isArray(value)) return value.map((item) => decodeMessage(item, buffers));
  if (value === null || typeof value !== "object") return value;
  if (!("bufferIndex" in value)) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, decodeMessage(item, buffers)]));
  }
  const { bufferIndex, arrayType, columnCount } = value;
  const { buffer, byteOffset, byteLength } = buffers[bufferIndex];
  const array = new ARRAY_TYPES[arrayType](buffer.slice(byteOffset, byteOffset + byteLength));
  if (!columnCount) return array;
  const getRow = (_, row) => Array.from(array.subarray(row * columnCount, (row + 1) * columnCount));
  return Array.from({ length: array.length / columnCount }, getRow);
}

export class Connection {
  #handlers;
  #outbox = [];
  #unacknowledged = [];
  #lastCommandId = 0;
  #lastSendTime = 0;
  #lastFrameTime = Date.now();
  #offlineCheckCount = 0;

  // `handlers` has postMessage(message, buffers), drawFrame(frame), isPlaying() and onOffline(isOffline).
  constructor(handlers, signal) {
    this.#handlers = handlers;
    const timer = setInterval(() => this.#checkConnection(), 1000);
    signal.addEventListener("abort", () => clearInterval(timer));
    addEventListener("pagehide", () => this.#saveCommands(), { signal });
  }

  get isBusy() {
    return this.#unacknowledged.length + this.#outbox.length > 0;
  }

  // A drag produces more commands than the server needs, so they are merged while an earlier one is unacknowledged.
  send(command, details = {}) {
    const previous = this.#outbox.at(-1);
    const hasSameTarget = previous?.command === command && ["name", "run_index", "action"].every((key) => previous[key] === details[key]);
    const isReplaceable = REPLACEABLE_COMMANDS.includes(command);
    if (hasSameTarget && command === "paint" && previous.sites.length < MAX_MERGED_SITES) previous.sites.push(...details.sites);
    else if (hasSameTarget && isReplaceable) Object.assign(previous, details);
    else this.#outbox.push({ command, ...details });
    if (!this.#unacknowledged.length || !(isReplaceable || command === "paint")) this.#flushOutbox();
  }

  // Returns the command's id.
  sendFile(details, content) {
    this.#flushOutbox();
    this.#post({ command: "upload_file", ...details }, [content]);
    return this.#lastCommandId;
  }

  requestFrame() {
    this.#lastFrameTime = Date.now();
    this.#handlers.postMessage({ command: "request_frame" });
  }

  async receiveFrame(frame) {
    this.#lastFrameTime = Infinity;
    this.#unacknowledged = this.#unacknowledged.filter(({ id }) => id > frame.lastCommandId);
    if (!this.#unacknowledged.length) this.#flushOutbox();
    try {
      await this.#handlers.drawFrame(frame);
    } finally {
      // A hidden tab gets no animation frames.
      await new Promise((resolve) => {
        requestAnimationFrame(resolve);
        setTimeout(resolve, HIDDEN_FRAME_INTERVAL_MS);
      });
      this.requestFrame();
    }
  }

  // The commands that were unacknowledged when this URL was last unloaded.
  takeSavedCommands() {
    const saved = readStoredValue(STORAGE_KEY);
    writeStoredValue(STORAGE_KEY, null);
    return saved?.url === location.href ? saved.commands : [];
  }

  #saveCommands() {
    const commands = [...this.#unacknowledged, ...this.#outbox].filter(({ command }) => PERSISTENT_COMMANDS.includes(command));
    writeStoredValue(STORAGE_KEY, { url: location.href, commands });
  }

  #flushOutbox() {
    for (const message of this.#outbox.splice(0)) this.#post(message);
  }

  #post(details, buffers) {
    const message = { ...details, id: ++this.#lastCommandId };
    if (!this.#unacknowledged.length) this.#lastSendTime = Date.now();
    this.#unacknowledged.push(message);
    this.#handlers.postMessage(message, buffers);
  }

  // Solara reconnects after a short interruption. After a long one, reloading the URL restores the run.
  async #checkConnection() {
    const { connectionStatus, needsRefresh } = window.app.$data;
    const isOffline = connectionStatus !== "connected" || needsRefresh;
    this.#handlers.onOffline(isOffline);
    if (!isOffline) {
      this.#offlineCheckCount = 0;
      this.#recoverLostMessages();
      return;
    }
    const response = await fetch(`${window.solara.rootPath}/readyz`, { cache: "no-store" }).catch(() => null);
    if (response?.ok && (needsRefresh || ++this.#offlineCheckCount > 2)) location.reload();
  }

  // A lost command or frame would leave both sides waiting. The server ignores a command that it has already executed.
  #recoverLostMessages() {
    const hasTimedOut = (time) => Date.now() - time > RESEND_TIMEOUT_MS;
    if (this.#unacknowledged.length && hasTimedOut(this.#lastSendTime)) {
      this.#lastSendTime = Date.now();
      for (const message of this.#unacknowledged) this.#handlers.postMessage(message);
      if (hasTimedOut(this.#lastFrameTime)) this.requestFrame();
    } else if (!this.#unacknowledged.length && this.#handlers.isPlaying() && hasTimedOut(this.#lastFrameTime)) {
      this.send("refresh");
      this.requestFrame();
    }
  }
}
