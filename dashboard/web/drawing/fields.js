// Text fields, menus and sliders whose values are owned by the caller.
import { createElement, createSubscriptedText } from "./dom.js";

// During playback every value of a drag becomes a change in the run's history.
const SLIDER_THROTTLE_MS = 400;
const SLIDER_HOLD_MS = 700;

const fieldStates = new WeakMap();

// Displays `value` in a field, unless the user is typing in it or dragging it. Escape discards typed text.
export function syncField(field, value) {
  if (!fieldStates.has(field)) trackEdits(field);
  const state = Object.assign(fieldStates.get(field), { value });
  if (Date.now() < state.editedUntil) return;
  if (field.type === "checkbox") field.checked = value;
  else field.value = value ?? "";
  fitWidth(field);
}

function trackEdits(field) {
  const state = { value: null, editedUntil: 0 };
  const isText = field.type === "text";
  const endEdit = () => {
    state.editedUntil = 0;
    field.classList.remove("uncommitted");
  };
  fieldStates.set(field, state);
  field.addEventListener("input", () => {
    state.editedUntil = { text: Infinity, range: Date.now() + SLIDER_HOLD_MS }[field.type] ?? 0;
    field.classList.toggle("uncommitted", isText);
    fitWidth(field);
  });
  field.addEventListener("blur", endEdit);
  if (isText) field.addEventListener("change", endEdit);
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    endEdit();
    syncField(field, state.value);
  });
}

function fitWidth(field) {
  if (field.type === "text") field.style.width = `calc(${Math.max(4, field.value.length)}ch + 1em)`;
}

// A list of parameter controls. Each control is {name, title, symbol, help, type, value}, where type is "number"
// (with slider: [min, max, step] or null), "choice" (with choices: [[value, title]]) or "switch".
export class ControlList {
  #container;
  #handlers;
  #rows = new Map();
  #throttledChange = null;
  #lastSliderTime = 0;

  // `handlers` has onChange(name, value), and optionally isPlaying() and onHelp(text or null).
  // A value is the field's text, null for an empty field, or a boolean.
  constructor(container, handlers) {
    this.#container = container;
    this.#handlers = handlers;
  }

  // Unchanged rows stay in the document, so they keep the focus and any drag.
  render(controls) {
    const entries = controls.map((control) => {
      const key = JSON.stringify({ ...control, value: null });
      return [key, this.#rows.get(key) ?? this.#createRow(control)];
    });
    const previousRows = this.#rows;
    this.#rows = new Map(entries);
    for (const [key, row] of previousRows) if (!this.#rows.has(key)) row.remove();
    entries.forEach(([, row], index) => {
      const currentRow = this.#container.children[index] ?? null;
      if (currentRow !== row) this.#container.insertBefore(row, currentRow);
      for (const field of row.querySelectorAll("input, select")) syncField(field, controls[index].value);
    });
  }

  // Reports a slider value that is still waiting for its throttle interval.
  flush() {
    const change = this.#throttledChange;
    if (!change) return;
    clearTimeout(change.timer);
    this.#throttledChange = null;
    this.#lastSliderTime = Date.now();
    this.#handlers.onChange(change.name, change.value);
  }

  #createRow(control) {
    const { name, title, symbol, help, slider, isMain } = control;
    const label = createElement("label", { for: `parameter-${name}` }, title, " ");
    label.append(createElement("i", {}, ...createSubscriptedText(symbol)));
    const field = createField(control);
    field.id = `parameter-${name}`;
    field.addEventListener("change", () => {
      const text = field.type === "text" ? field.value.trim() || null : field.value;
      this.#handlers.onChange(name, field.type === "checkbox" ? field.checked : text);
    });
    const row = createElement("div", { class: isMain ? "control main-control" : "control", title: help }, label, field);
    if (slider) {
      const [min, max, step] = slider;
      const range = createElement("input", { type: "range", "aria-label": `${title} slider`, min, max, step });
      range.addEventListener("input", () => this.#throttleChange(name, range.value));
      row.append(range);
    }
    for (const type of ["mouseenter", "focusin"]) row.addEventListener(type, () => this.#handlers.onHelp?.(help));
    for (const type of ["mouseleave", "focusout"]) row.addEventListener(type, () => this.#handlers.onHelp?.(null));
    return row;
  }

  #throttleChange(name, value) {
    if (this.#throttledChange?.name !== name) this.flush();
    clearTimeout(this.#throttledChange?.timer);
    const delay = this.#handlers.isPlaying?.() ? this.#lastSliderTime + SLIDER_THROTTLE_MS - Date.now() : 0;
    this.#throttledChange = { name, value, timer: setTimeout(() => this.flush(), delay) };
    if (delay <= 0) this.flush();
  }
}

function createField({ type, choices }) {
  if (type === "switch") return createElement("input", { type: "checkbox" });
  if (type === "number") return createElement("input", { type: "text", inputmode: "decimal", placeholder: "auto" });
  return createElement("select", {}, ...choices.map(([value, title]) => createElement("option", { value }, title)));
}
