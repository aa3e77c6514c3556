// Keeps the URL equal to the displayed state, so that Reload, Back and Forward restore it.
import { readStoredValue, writeStoredValue } from "./storage.js";

// Browsers limit how often a page may replace its URL.
const WRITE_INTERVAL_MS = 700;

const getCurrentQuery = () => location.search.slice(1) + location.hash;

export class UrlState {
  #openUrl;
  #query = null;
  #serverUrl = null;
  #model = null;
  #lastWriteTime = 0;
  #timer = null;
  // The server increments this whenever it replaces a run. Each increment adds an entry to the browser's history...
  #historyIndex = null;
  // ...unless the new run came from the URL itself.
  #isFromUrl = true;
  // A URL that could not be applied stays in the address bar until the user starts another run.
  #isUrlRejected = false;

  constructor(openUrl, signal) {
    this.#openUrl = openUrl;
    // Solara's router would otherwise write an older URL back.
    const options = { capture: true, signal };
    addEventListener("hashchange", (event) => event.stopImmediatePropagation(), options);
    addEventListener("popstate", (event) => {
      event.stopImmediatePropagation();
      this.openCurrentUrl();
    }, options);
    addEventListener("pagehide", () => this.write(), { signal });
  }

  openCurrentUrl() {
    clearTimeout(this.#timer);
    this.#query = null;
    this.#isFromUrl = true;
    this.#isUrlRejected = false;
    this.#openUrl(getCurrentQuery());
  }

  // Has no effect if the rejected query came from the page, and not from the address bar.
  keepRejectedUrl() {
    if (this.#query !== null) return;
    this.#isUrlRejected = true;
    this.#historyIndex = null;
  }

  update(ui, frame) {
    const isNewRun = ui.historyIndex !== this.#historyIndex;
    if (this.#isUrlRejected && (this.#historyIndex === null || !isNewRun) && !ui.isPlaying) {
      this.#historyIndex = ui.historyIndex;
      return;
    }
    const addsEntry = (isNewRun && !this.#isFromUrl) || this.#isUrlRejected;
    if (addsEntry) this.write(); // the previous entry keeps its last round
    const isEdited = ui.url !== this.#serverUrl;
    this.#query = appendRounds(ui.url, frame);
    this.#serverUrl = ui.url;
    this.#model = ui.model;
    this.#historyIndex = ui.historyIndex;
    this.#isFromUrl = this.#isUrlRejected = false;
    if (addsEntry) history.pushState(null, "", `?${this.#query}`);

    clearTimeout(this.#timer);
    const delay = isNewRun || (isEdited && !ui.isPlaying) ? 0 : this.#lastWriteTime + WRITE_INTERVAL_MS - Date.now();
    if (delay > 0) this.#timer = setTimeout(() => this.write(), delay);
    else this.write();
  }

  write() {
    if (this.#query === null) return;
    this.#lastWriteTime = Date.now();
    writeStoredValue(`url:${this.#model}`, this.#query);
    if (getCurrentQuery() !== this.#query) history.replaceState(null, "", `?${this.#query}`);
  }

  // The state in which this tab last displayed `model`.
  getModelQuery(model, isPlaying) {
    const [query, fragment = ""] = (readStoredValue(`url:${model}`) ?? "").split("#");
    const values = new URLSearchParams(query);
    values.set("model", model);
    values.set("paused", isPlaying ? 0 : 1);
    return `${values.toString().replaceAll("%3A", ":")}#${fragment}`;
  }
}

function appendRounds(url, { round, presentRound, lastRound, isAtPresent }) {
  const [query, fragment] = url.split("#");
  const items = [
    fragment,
    presentRound && `round=${presentRound}`,
    lastRound > presentRound && `b.round=${lastRound}`,
    !isAtPresent && `view.round=${round}`,
  ].filter(Boolean);
  return items.length ? `${query}#${items.join("&")}` : query;
}
