// Put in front of every other module here, so that none needs a build step or an import.

/** Make an element. Strings among the children become text, never markup. */
function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role" || name === "list") element.setAttribute(name, value);
    else element[name] = value;
  }
  element.append(...children.filter((child) => child !== null && child !== false));
  return element;
}

function button(label, onclick, properties = {}) {
  return make("button", { className: "cw-button", type: "button", onclick, ...properties }, label);
}

function searchField(label, oninput) {
  const properties = { type: "search", className: "cw-input", placeholder: label, oninput };
  return make("input", { ...properties, "aria-label": label });
}

/** A typed array of a binary buffer, which may start at any offset. */
function typed(Type, view) {
  return new Type(view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength));
}

/** Call `draw` with the content, now and when it changes. Private content comes by message. */
function watch(model, draw) {
  model.on("change:content", () => draw(model.get("content")));
  model.on("msg:custom", (message, buffers) => {
    if ("content" in message) draw(message.content, buffers);
  });
  if (model.get("private")) model.send({ action: "ready" });
  else draw(model.get("content"));
}

/** A scrolling list of equal rows, of which only those in sight exist. */
function longList(head, rowHeight, mostRows, makeRow) {
  const body = make("div", { className: "cw-rows", role: "rowgroup" });
  const element = make("div", { className: "cw-list", role: "grid" }, head, body);
  let count = 0;
  let rows = new Map();
  function fill(anew) {
    const first = Math.max(0, Math.min(Math.floor(element.scrollTop / rowHeight()), count) - 4);
    const places = Array.from({ length: Math.min(count - first, mostRows + 10) }, (_, i) => first + i);
    body.style.paddingTop = `${first * rowHeight()}px`;
    // Scrolling leaves the rows that stay in sight alone, since one may have the focus.
    for (const [place, row] of rows) if (anew || !places.includes(place)) row.remove();
    const kept = (place) => rows.get(place)?.parentNode && rows.get(place);
    rows = new Map(places.map((place) => [place, kept(place) || makeRow(place)]));
    let next = null;
    for (const row of [...rows.values()].reverse()) {
      if (!row.parentNode) body.insertBefore(row, next);
      next = row;
    }
  }
  element.onscroll = () => fill(false);
  return {
    element,
    show(length) {
      count = length;
      element.style.setProperty("--cw-row", `${rowHeight()}px`);
      body.style.height = `${count * rowHeight()}px`;
      fill(true);
    },
    reveal(row) {
      const top = row * rowHeight();
      const lowest = top + rowHeight() + head.offsetHeight - element.clientHeight;
      element.scrollTop = Math.min(top, Math.max(element.scrollTop, lowest));
    },
  };
}

/** `onKey` returns whether it has used the key. */
function takeKeys(element, onKey) {
  element.tabIndex = 0;
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !onKey(event)) return;
    event.preventDefault();
    event.stopPropagation();
  });
}

/** Arrows and typing pass through a closed menu's options, so then only the last one counts. */
function onChoice(select, choose) {
  let browsing = false;
  let waiting = false;
  const commit = () => {
    if (!waiting) return;
    waiting = false;
    choose(select.value);
  };
  select.onpointerdown = () => void (browsing = false);
  select.onkeydown = ({ key, altKey }) => {
    browsing = key !== "Enter" && key !== " " && !altKey;
    if (key === "Enter") commit();
  };
  select.onchange = () => {
    waiting = true;
    if (!browsing) commit();
  };
  select.onblur = commit;
}
