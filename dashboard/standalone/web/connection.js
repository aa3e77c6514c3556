// Sends commands to the worker, one batch at a time, and paces playback.

const FRAME_MS = 50;

export class WorkerConnection {
  #worker;
  #handlers;
  #commands = [];
  #isBusy = false;
  #lastAdvanceTime = -Infinity;
  #timer = null;

  // `handlers` has getLayerKey(), onFrame(frame), onError(message), and getRoundsPerFrame(), which is 0 while paused.
  constructor(workerSource, handlers) {
    this.#handlers = handlers;
    // A page that was opened from a file cannot start a module worker, so the source is a classic script.
    this.#worker = new Worker(URL.createObjectURL(new Blob([workerSource], { type: "text/javascript" })));
    this.#worker.onerror = (event) => handlers.onError(event.message || "the browser did not start the worker");
    this.#worker.onmessage = ({ data: frame }) => {
      this.#isBusy = false;
      handlers.onFrame(frame);
      this.resume();
    };
    document.addEventListener("visibilitychange", () => this.resume());
  }

  get isIdle() {
    return !this.#isBusy && !this.#commands.length;
  }

  send(type, details = {}) {
    this.#commands.push({ type, ...details });
    this.resume();
  }

  // Posts the queued commands, and the next rounds if they are due.
  resume() {
    if (this.#isBusy) return;
    clearTimeout(this.#timer);
    const roundCount = document.hidden ? 0 : this.#handlers.getRoundsPerFrame();
    const delay = this.#lastAdvanceTime + FRAME_MS - performance.now();
    if (roundCount && delay <= 0) {
      this.#lastAdvanceTime = performance.now();
      this.#commands.push({ type: "advance", roundCount, timeoutMs: FRAME_MS });
    }
    if (this.#commands.length) {
      this.#isBusy = true;
      this.#worker.postMessage({ commands: this.#commands.splice(0), layerKey: this.#handlers.getLayerKey() });
    } else if (roundCount) {
      this.#timer = setTimeout(() => this.resume(), Math.ceil(delay));
    }
  }
}
