// Uploads are stored in the browser's IndexedDB. The server requests one again whenever a URL refers to it.
// A record is {key, kind, name, hints, content, used}: its file type, its read options and the time of its last use.

const MAX_STORED_FILES = 12;

function awaitRequest(request) {
  return new Promise((resolve, reject) => {
    request.addEventListener("success", () => resolve(request.result));
    request.addEventListener("error", () => reject(request.error));
  });
}

async function openStore(mode = "readonly") {
  const request = indexedDB.open("cooplab", 1);
  request.addEventListener("upgradeneeded", () => request.result.createObjectStore("files", { keyPath: "key" }));
  const database = await awaitRequest(request);
  return database.transaction("files", mode).objectStore("files");
}

export function saveDownload({ name, content }) {
  const href = URL.createObjectURL(new Blob([content]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export class UploadStore {
  #connection;
  #onNetworksChange;
  #loaded;
  #pendingUploads = new Map();
  #lookupCount = 0;
  // A copy of the store by key, which is all there is where IndexedDB is blocked, as in a cross-site iframe.
  #records = new Map();

  // `onNetworksChange` receives the stored networks as [key, title].
  constructor(connection, onNetworksChange) {
    this.#connection = connection;
    this.#onNetworksChange = onNetworksChange;
    this.#loaded = this.#loadRecords();
  }

  // Whether a command is waiting for a file from the store.
  get isBusy() {
    return this.#lookupCount > 0;
  }

  // `onAccepted` receives the file's key once the server has parsed it.
  upload(record, onAccepted) {
    const { kind, name, hints, content } = record;
    const commandId = this.#connection.sendFile({ file_type: kind, name, read_options: hints }, content.slice(0));
    this.#pendingUploads.set(commandId, { record, onAccepted });
  }

  async handleReceipt({ key, commandId }) {
    const { record, onAccepted } = this.#pendingUploads.get(commandId);
    // Any earlier upload has been rejected.
    for (const id of this.#pendingUploads.keys()) if (id <= commandId) this.#pendingUploads.delete(id);
    onAccepted(key);
    await this.#saveRecord({ ...record, key, used: Date.now() });
  }

  async handleRequest({ key, retry: { command, ...details } }) {
    this.#lookupCount++;
    await this.#loadRecords(); // another tab may have added the file
    const record = this.#records.get(key);
    this.#lookupCount--;
    const retryCommand = () => this.#connection.send(command, details);
    if (record) {
      this.upload(record, retryCommand);
    } else {
      this.#connection.send("report_unavailable_upload", { key });
      retryCommand();
    }
  }

  async #loadRecords() {
    const records = await openStore().then((store) => awaitRequest(store.getAll())).catch(() => []);
    for (const record of records) this.#records.set(record.key, record);
    this.#reportNetworks();
  }

  async #saveRecord(record) {
    await this.#loaded;
    this.#records.set(record.key, record);
    const evictedRecords = this.#listRecords().slice(MAX_STORED_FILES);
    for (const { key } of evictedRecords) this.#records.delete(key);
    this.#reportNetworks();
    const store = await openStore("readwrite").catch(() => null);
    store?.put(record);
    for (const { key } of evictedRecords) store?.delete(key);
  }

  // The most recently used comes first.
  #listRecords() {
    return [...this.#records.values()].toSorted((left, right) => right.used - left.used);
  }

  // Files with the same name are distinguished by the start of their digest, as in the captions of runs.
  #reportNetworks() {
    const networks = this.#listRecords().filter(({ kind }) => kind === "network");
    const formatTitle = ({ key, name, used }) => {
      if (networks.filter((network) => network.name === name).length === 1) return name;
      const time = new Date(used).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
      return `${name} #${key.split(":")[1].slice(0, 4)} (${time})`;
    };
    this.#onNetworksChange(networks.map((network) => [network.key, formatTitle(network)]));
  }
}
