// Mouse, touch and keyboard input: on a population canvas, and for the whole page.

// `handlers` has isPainting(), getSelectedSite(), onSelect(site, isFromPointer), onPaint(sites),
// and optionally onStrokeStart() and onStrokeEnd().
export function listenForPointer(populationCanvas, handlers) {
  const { canvas } = populationCanvas;
  let strokePosition = null;

  const extendStroke = (position) => {
    handlers.onPaint(populationCanvas.getSitesBetween(strokePosition ?? position, position));
    strokePosition = position;
  };
  canvas.addEventListener("pointerdown", (event) => {
    if (!populationCanvas.isReady || event.button) return;
    const position = populationCanvas.getPointerPosition(event);
    if (handlers.isPainting()) {
      canvas.setPointerCapture(event.pointerId);
      handlers.onStrokeStart?.();
      extendStroke(position);
    } else {
      handlers.onSelect(populationCanvas.getSiteAt(position), true);
    }
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!populationCanvas.isReady) return;
    const position = populationCanvas.getPointerPosition(event);
    if (strokePosition) extendStroke(position);
    else canvas.title = populationCanvas.getSiteName(populationCanvas.getSiteAt(position));
  });
  for (const type of ["pointerup", "pointercancel"]) {
    canvas.addEventListener(type, () => {
      if (strokePosition) handlers.onStrokeEnd?.();
      strokePosition = null;
    });
  }
  canvas.addEventListener("keydown", (event) => {
    const site = handlers.getSelectedSite();
    if (event.key === "Enter" && handlers.isPainting() && site !== null) handlers.onPaint([site]);
    if (event.key.startsWith("Arrow")) {
      event.preventDefault();
      handlers.onSelect(populationCanvas.getAdjacentSite(site, event.key), false);
    }
  });
}

// `actions` maps a lower-case key, or " ", to a function. `signal` removes the listeners.
export function listenForShortcuts(actions, signal) {
  let isUsingPointer = false;
  const listen = (type, listener) => document.addEventListener(type, listener, { signal });

  listen("keydown", (event) => {
    isUsingPointer = false;
    // A letter is a shortcut on a menu too, where it would otherwise select the option that starts with it.
    const consumers = event.key === " " ? "button, summary, select, [type=checkbox], [type=text]" : "[type=text]";
    const action = actions[event.key?.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.matches(consumers)) return;
    event.preventDefault();
    action();
  });
  // After a click, a focused button or menu would consume the next Space.
  listen("pointerdown", () => (isUsingPointer = true));
  listen("click", (event) => isUsingPointer && event.target.closest("button, summary, [type=checkbox]")?.blur());
  listen("change", (event) => isUsingPointer && event.target.closest("select")?.blur());
}
