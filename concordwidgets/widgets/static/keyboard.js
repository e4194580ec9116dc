// The keyboard in every panel of the page, including the controls that ipywidgets draws.

const CONTROLS = "button, input, select, summary, [tabindex='0']";
const HIDDEN = "[hidden], [style*='display: none']";

function guardKeyboard() {
  if (window.cwKeyboardGuarded) return;
  window.cwKeyboardGuarded = true;
  let last = null; // the control that the user last moved to
  let restoring = false;

  // This asks for no layout, which would cost milliseconds at every change of the panel.
  const gone = (control) => !control.isConnected || control.disabled || control.closest(HIDDEN);
  const inSight = (control) => !gone(control) && control.offsetParent;
  const controlsOf = (panel) => [...panel.querySelectorAll(CONTROLS)].filter(inSight);
  const nameOf = (control) =>
    control.ariaLabel ?? (control.labels?.[0] ?? control).textContent.trim();

  function panelOf(element) {
    const panel = element?.closest?.(".cw");
    return panel && (panelOf(panel.parentElement) ?? panel);
  }

  // A choice may replace or hide its own control. Its successor then takes the focus: the nearest
  // of the same name, or else whatever now stands in its place.
  const observer = new MutationObserver(() => {
    if (!last || !(gone(last.control) || last.lost)) return;
    last.lost = true;
    const controls = controlsOf(last.panel);
    const distance = (control) => Math.abs(controls.indexOf(control) - last.place);
    const namesakes = controls.filter((control) => nameOf(control) === last.name);
    const next = namesakes.sort((a, b) => distance(a) - distance(b))[0];
    restoring = true;
    (next ?? controls[last.place] ?? controls.at(-1))?.focus({ preventScroll: true });
    restoring = false;
  });

  function remember(control) {
    const panel = panelOf(control);
    observer.disconnect();
    last = null;
    if (!panel) return;
    last = { control, panel, name: nameOf(control), place: controlsOf(panel).indexOf(control) };
    observer.observe(panel, { subtree: true, childList: true, attributeFilter: ["style", "hidden"] });
  }

  const listen = (kind, listener) => window.addEventListener(kind, listener, true);
  listen("pointerdown", () => remember(null));
  listen("focusin", ({ target }) => {
    // JupyterLab hands a lost focus to the cell, where "d d" would delete the workbench.
    const dropped = last && !inSight(last.control) && target.contains(last.panel);
    if (!restoring && !dropped) remember(target);
  });
  listen("keydown", ({ target, key, ctrlKey, metaKey }) => {
    if (last?.lost && panelOf(target)) remember(target);
    // Plain keys belong to the control. Ctrl+S and its like, and Escape, still reach JupyterLab.
    const forHost = ctrlKey || metaKey || key === "Escape";
    // Its shortcuts match whatever has the focus, so the mark must be on that very element.
    if (panelOf(target)) target.toggleAttribute("data-lm-suppress-shortcuts", !forHost);
  });
}

