// Builds elements. Strings always become text nodes, so user-supplied text is never parsed as HTML.

export function createElement(tagName, attributes = {}, ...children) {
  const element = document.createElement(tagName);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Renders the subscript and the superscript of each one-letter symbol, as in f_C and p_del^1s.
export function createSubscriptedText(text) {
  const parts = text.split(/(?<=(?<![\p{L}\d_])\p{L})(?=[_^][\p{L}\d])(?:_([\p{L}\d]+))?(?:\^([\p{L}\d]+))?/u);
  const tagNames = [null, "sub", "sup"];
  return parts.map((part, index) => (part && index % 3 ? createElement(tagNames[index % 3], {}, part) : (part ?? "")));
}

const renderedContent = new WeakMap();

// Replaces the children of `element` with `createChildren(content)`, unless `content` is unchanged.
export function renderIfChanged(element, content, createChildren) {
  const serialised = JSON.stringify(content);
  if (renderedContent.get(element) === serialised) return;
  renderedContent.set(element, serialised);
  element.replaceChildren(...createChildren(content));
}

// `legend` is {entries: [[colour, label]]}, or {gradient: [colour], ticks: [label]} with evenly spaced ticks.
export function renderLegend(element, legend) {
  renderIfChanged(element, legend, ({ entries, gradient, ticks }) => {
    element.classList.toggle("gradient", !entries);
    element.style.borderImageSource = entries ? "" : `linear-gradient(90deg, ${gradient})`;
    if (!entries) return ticks.map((tick) => createElement("span", {}, tick));
    return entries.map(([colour, label]) => {
      const swatch = createElement("i");
      swatch.style.background = colour;
      return createElement("span", {}, swatch, label);
    });
  });
}

// The first of `rows` is the header.
export function createTable(rows, highlightedColumn = null) {
  const createCell = (text, column) => createElement("td", column === highlightedColumn ? { class: "highlighted" } : {}, text);
  return createElement("table", {}, ...rows.map((row) => createElement("tr", {}, ...row.map(createCell))));
}

// `inspection` is {title, details: [text], rows: [[text]], highlightedColumn}.
export function renderInspection(element, inspection) {
  renderIfChanged(element, inspection, ({ title, details, rows, highlightedColumn }) => [
    createElement("p", {}, createElement("b", {}, title), ...details.map((text) => createElement("span", {}, text))),
    createTable(rows, highlightedColumn),
  ]);
}

// Each of `tables` is {title, rows: [[text]]}.
export function renderPayoffTables(element, tables) {
  renderIfChanged(element, tables, () =>
    tables.map(({ title, rows }) => {
      const table = createTable(rows);
      table.prepend(createElement("caption", {}, title));
      return table;
    }),
  );
}
