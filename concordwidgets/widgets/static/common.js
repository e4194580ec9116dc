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
  let first = -1;
  function fill(always) {
    const top = Math.max(0, Math.min(Math.floor(element.scrollTop / rowHeight()), count) - 4);
    if (top === first && !always) return;
    first = top;
    const length = Math.min(count - first, mostRows + 10);
    body.style.height = `${count * rowHeight()}px`;
    body.style.paddingTop = `${first * rowHeight()}px`;
    body.replaceChildren(...Array.from({ length }, (_, i) => makeRow(first + i)));
  }
  element.onscroll = () => fill(false);
  return {
    element,
    show(rows) {
      count = rows;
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

/** Keep JupyterLab's own shortcuts, such as the arrows and "0 0", away from this element. */
function takeKeys(element, onKey) {
  element.tabIndex = 0;
  element.setAttribute("data-lm-suppress-shortcuts", "true");
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !onKey(event)) return;
    event.preventDefault();
    event.stopPropagation();
  });
}
