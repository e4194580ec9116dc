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

/**
 * Keep a scrolling box honest: `note` says where there is more, and a number that an edge would
 * cut into another number is hidden. Returns the function that checks again.
 */
function guardEdges(box, note) {
  let cut = [];
  function check() {
    const wide = box.scrollWidth > box.clientWidth + 1;
    const more = {
      below: box.scrollTop + box.clientHeight < box.scrollHeight - 2,
      "to the right": box.scrollLeft + box.clientWidth < box.scrollWidth - 2,
    };
    const where = Object.keys(more).filter((side) => more[side]);
    note.hidden = !wide && box.scrollHeight <= box.clientHeight + 2;
    note.textContent = where.length ? `Scroll for more ${where.join(" and ")}` : "\u00a0";
    const left = box.getBoundingClientRect().left;
    const crosses = (cell) => {
      const text = document.createRange();
      text.selectNodeContents(cell);
      const { left: start, right: end } = text.getBoundingClientRect();
      return [left, left + box.clientWidth].some((edge) => start < edge - 1 && end > edge + 1);
    };
    const now = wide ? [...box.querySelectorAll(".cw-number, .cw-heat")].filter(crosses) : [];
    for (const cell of cut) cell.classList.remove("cw-cut");
    for (const cell of now) cell.classList.add("cw-cut");
    cut = now;
  }
  const soon = () => requestAnimationFrame(check);
  note.className = "cw-more";
  note.hidden = true;
  box.addEventListener("scroll", soon, { passive: true });
  new ResizeObserver(soon).observe(box);
  return soon;
}

/** A scrolling list of equal rows, of which only those in sight exist. */
function longList(head, rowHeight, mostRows, makeRow) {
  const body = make("div", { className: "cw-rows", role: "rowgroup" });
  const element = make("div", { className: "cw-list", role: "grid" }, head, body);
  const note = make("div");
  const checkEdges = guardEdges(element, note);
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
    note,
    show(length) {
      count = length;
      element.style.setProperty("--cw-row", `${rowHeight()}px`);
      body.style.height = `${count * rowHeight()}px`;
      fill(true);
      checkEdges();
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
