// The matrix of differences. A cell is a 16-bit code: twice the difference in thousandths, plus
// one if it is significant. Exact figures for the cell under the pointer come from the kernel.

const NO_VALUE = -32768;
const LARGEST_CELL = 56;
const TALLEST = 440;
const LABEL_GAP = 13;
const REST_BEFORE_ASKING = 40; // milliseconds

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** One direction of the matrix: which names are in sight, and where. */
class Axis {
  constructor(names) {
    Object.assign(this, { names, first: 0, span: names.length, start: 0, length: 1 });
  }
  get cell() {
    return this.length / this.span;
  }
  pixel(index) {
    return this.start + (index - this.first) * this.cell;
  }
  place(pixel) {
    return this.first + (pixel - this.start) / this.cell;
  }
  holds(pixel) {
    return pixel >= this.start && pixel < this.start + this.length;
  }
  moveTo(first) {
    this.first = clamp(first, 0, this.names.length - this.span);
  }
  zoom(factor, around) {
    const share = (around - this.first) / this.span;
    const count = this.names.length;
    this.span = clamp(this.span / factor, Math.min(count, this.length / LARGEST_CELL), count);
    this.moveTo(around - share * this.span);
  }
  reveal(index) {
    this.moveTo(clamp(this.first, index + 1 - this.span, index));
  }
  inSight(step = 1) {
    const indices = [];
    const end = Math.min(this.names.length, this.first + this.span);
    for (let i = Math.floor(this.first / step) * step; i < end; i += step) indices.push(i);
    return indices;
  }
}

/** The theme's colours as [red, green, blue], whatever CSS notation they were given in. */
function themeColours(element) {
  const style = getComputedStyle(element);
  const probe = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const read = (name) => {
    probe.fillStyle = style.getPropertyValue(`--cw-${name}`);
    probe.fillRect(0, 0, 1, 1);
    return [name, [...probe.getImageData(0, 0, 1, 1).data.slice(0, 3)]];
  };
  const colours = Object.fromEntries(["paper", "shade", "ink", "blue", "orange"].map(read));
  return { ...colours, font: style.fontFamily };
}

/** The whole matrix at one pixel a cell, which drawing then only has to stretch. */
function paint(view, theme) {
  const palette = new Uint8ClampedArray(4 * 65536);
  palette.set([...theme.shade, 255], 4 * (NO_VALUE & 65535));
  for (let code = -2000; code <= 2001; code++) {
    const size = Math.min(1, Math.abs(code >> 1) / 1000 / view.reach);
    const strength = code & 1 ? 0.3 + 0.55 * size : 0.3 * size;
    const hue = code < 0 ? theme.orange : theme.blue;
    const colour = theme.paper.map((paper, i) => paper + (hue[i] - paper) * strength);
    palette.set([...colour, 255], 4 * (code & 65535));
  }
  const image = new ImageData(view.columns.length, view.rows.length);
  const [pixels, colours] = [new Uint32Array(image.data.buffer), new Uint32Array(palette.buffer)];
  for (let i = 0; i < pixels.length; i++) pixels[i] = colours[view.cells[i] & 65535];
  const picture = new OffscreenCanvas(image.width, image.height);
  picture.getContext("2d").putImageData(image, 0, 0);
  return picture;
}

function drawCells(pen, view, theme, x, y) {
  const size = Math.min(x.cell, y.cell);
  if (size < 9) return;
  pen.fillStyle = `rgb(${theme.paper})`;
  for (const column of x.inSight()) pen.fillRect(Math.round(x.pixel(column)), y.start, 1, y.length);
  for (const row of y.inSight()) pen.fillRect(x.start, Math.round(y.pixel(row)), x.length, 1);
  pen.fillStyle = `rgb(${theme.ink})`;
  pen.textAlign = "center";
  const numbers = x.cell >= 31 && y.cell >= 20;
  const dot = size >= 20 ? 4 : 2;
  for (const row of y.inSight()) {
    for (const column of x.inSight()) {
      const code = view.cells[row * view.columns.length + column];
      if (code === NO_VALUE) continue;
      const [left, top] = [x.pixel(column + 0.5), y.pixel(row + 0.5)];
      if (numbers) {
        pen.font = `${code & 1 ? "bold " : ""}10px ${theme.font}`;
        const text = (Math.abs(code >> 1) / 1000).toFixed(3).replace(/^0/, "");
        pen.fillText((code < 0 ? "−" : "") + text, left + 0.5, top + 1);
      }
      const lift = numbers ? Math.min(10, y.cell / 2 - 3) : 0;
      if (code & 1) pen.fillRect(Math.round(left - dot / 2), Math.round(top - dot / 2 - lift), dot, dot);
    }
  }
}

function drawLabels(pen, theme, axis, marked, write) {
  const apart = (index) => marked === undefined || Math.abs(index - marked) * axis.cell >= LABEL_GAP;
  const indices = axis.inSight(Math.ceil(LABEL_GAP / axis.cell)).filter(apart);
  pen.fillStyle = `rgb(${theme.ink})`;
  for (const index of marked === undefined ? indices : [...indices, marked]) {
    pen.font = `${index === marked ? "bold " : ""}11px ${theme.font}`;
    const pixel = axis.pixel(index + 0.5);
    if (axis.holds(pixel)) write(axis.names[index], pixel);
  }
}

function render({ model, el }) {
  let view, theme, picture, x, y;
  let cursor = null; // [row, column] under the pointer or the keyboard
  let drag = null;
  let asking = false;
  let resting = 0;
  let frame = 0;

  const canvas = make("canvas", { role: "application" });
  canvas.ariaLabel = "Differences between markers. Arrows move, Enter opens a pair, plus and minus zoom.";
  const pen = canvas.getContext("2d");
  const tip = make("div", { className: "cw-tip", hidden: true, "aria-live": "polite" });
  const search = searchField("Find a marker", find);
  const tools = make(
    "div",
    { className: "cw-tools" },
    search,
    button("+", () => zoom(2), { "aria-label": "Zoom in", title: "Zoom in, or Ctrl and scroll" }),
    button("−", () => zoom(0.5), { "aria-label": "Zoom out", title: "Zoom out" }),
    button("Fit", () => zoom(0), { title: "Show the whole matrix" }),
  );
  const stage = make("div", { className: "cw-stage" }, canvas, tip);
  const key = make("div", { className: "cw-key" });
  el.classList.add("cw-matrix");
  el.append(tools, stage, key);

  function chosen() {
    const [row, column] = model.get("pair") ?? [];
    const cell = [view.rows.indexOf(row), view.columns.indexOf(column)];
    return cell.includes(-1) ? null : cell;
  }

  function layOut() {
    const width = stage.clientWidth;
    if (!view || !width) return;
    pen.font = `bold 11px ${theme.font}`;
    const longest = (names) => names.reduce((a, b) => (b.length > a.length ? b : a));
    const room = (names) => Math.min(pen.measureText(longest(names)).width + 14, 125, width / 3);
    x.start = Math.round(room(y.names));
    y.start = Math.round(room(x.names));
    x.length = Math.min(width - x.start - 2, view.columns.length * LARGEST_CELL);
    y.length = Math.min(TALLEST, view.rows.length * Math.max(x.length / view.columns.length, 0.2));
    const height = Math.ceil(y.start + y.length + 2);
    canvas.style.height = `${height}px`;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    draw();
  }

  function outline(cell, width) {
    if (!cell) return;
    const [wide, tall] = [Math.max(x.cell, 5), Math.max(y.cell, 5)];
    pen.lineWidth = width;
    pen.strokeStyle = `rgb(${theme.ink})`;
    pen.strokeRect(x.pixel(cell[1] + 0.5) - wide / 2, y.pixel(cell[0] + 0.5) - tall / 2, wide, tall);
  }

  function draw() {
    frame = 0;
    if (!view || !theme) return;
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.textBaseline = "middle";
    pen.save();
    pen.rect(x.start, y.start, x.length, y.length);
    pen.clip();
    pen.imageSmoothingEnabled = false;
    pen.drawImage(picture, x.first, y.first, x.span, y.span, x.start, y.start, x.length, y.length);
    drawCells(pen, view, theme, x, y);
    outline(cursor, 1);
    outline(chosen(), 2.5);
    pen.restore();
    const [row, column] = cursor ?? chosen() ?? [];
    pen.textAlign = "right";
    drawLabels(pen, theme, y, row, (name, top) =>
      pen.fillText(name, x.start - 6, top, x.start - 8),
    );
    pen.textAlign = "left";
    pen.rotate(-Math.PI / 2);
    drawLabels(pen, theme, x, column, (name, left) =>
      pen.fillText(name, 6 - y.start, left, y.start - 8),
    );
    canvas.style.touchAction = y.span < view.rows.length ? "none" : "";
  }

  const redraw = () => (frame ||= requestAnimationFrame(draw));
  const names = ([row, column]) => [view.rows[row], view.columns[column]];

  function zoom(factor, [row, column] = cursor ?? chosen() ?? [y.first, x.first]) {
    y.zoom(factor, row + 0.5);
    x.zoom(factor, column + 0.5);
    tip.hidden = true;
    redraw();
  }

  // One question at a time, so that a busy kernel is left no queue.
  function ask() {
    if (asking || !cursor) return;
    asking = true;
    model.send({ action: "describe", pair: names(cursor) });
  }

  function point(cell) {
    if (String(cell) === String(cursor) && !tip.hidden) return;
    cursor = cell;
    tip.hidden = !cell;
    redraw();
    if (!cell) return;
    tip.replaceChildren(make("b", {}, names(cell).map((name) => view.titles[name]).join(" minus ")), make("div"));
    const [left, top] = [x.pixel(cell[1] + 0.5), y.pixel(cell[0] + 0.5)];
    const above = top > y.start + y.length / 2;
    tip.style.left = `${clamp(left - 110, 0, canvas.width / devicePixelRatio - 230)}px`;
    tip.style.top = `${top + (above ? -1 : 1) * (y.cell / 2 + 8)}px`;
    tip.style.transform = above ? "translateY(-100%)" : "";
    clearTimeout(resting);
    resting = setTimeout(ask, REST_BEFORE_ASKING);
  }

  function open() {
    const pair = cursor && names(cursor);
    if (pair && pair[0] !== pair[1]) model.send({ action: "open", pair });
  }

  function find() {
    const wanted = search.value.trim().toLowerCase();
    const lower = view.rows.map((name) => [name.toLowerCase(), view.titles[name].toLowerCase()]);
    const exact = lower.findIndex((texts) => texts.includes(wanted));
    const partly = (texts) => texts.some((text) => text.includes(wanted));
    const row = exact >= 0 ? exact : lower.findIndex(partly);
    search.ariaInvalid = String(row < 0);
    if (!wanted || row < 0) return point(null);
    zoom(Math.max(1, 18 / y.cell), [row, 0]);
    y.moveTo(row - y.span / 2);
    x.moveTo(0);
    point([row, view.columns[0] === view.rows[row] && view.columns.length > 1 ? 1 : 0]);
  }

  function under({ offsetX, offsetY }) {
    if (!x.holds(offsetX) || !y.holds(offsetY)) return null;
    return [Math.floor(y.place(offsetY)), Math.floor(x.place(offsetX))];
  }

  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    drag = { left: event.offsetX, top: event.offsetY, column: x.first, row: y.first, moved: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!drag) return point(under(event));
    const [right, down] = [event.offsetX - drag.left, event.offsetY - drag.top];
    drag.moved ||= Math.hypot(right, down) > 4;
    if (!drag.moved) return;
    x.moveTo(drag.column - right / x.cell);
    y.moveTo(drag.row - down / y.cell);
    point(null);
  };
  canvas.onpointerup = (event) => {
    if (drag && !drag.moved) {
      point(under(event));
      open();
    }
    drag = null;
  };
  canvas.onpointercancel = () => (drag = null);
  canvas.onpointerleave = canvas.onblur = () => point(null);
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // plain scrolling belongs to the notebook
    event.preventDefault();
    const around = [y.place(event.offsetY) - 0.5, x.place(event.offsetX) - 0.5];
    zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), around);
  };
  search.addEventListener("keydown", ({ key }) => {
    if (key !== "Enter") return;
    find(); // The pointer may have moved the cursor since the last letter.
    if (!cursor) return;
    canvas.focus({ preventScroll: true });
    open();
  });
  takeKeys(canvas, ({ key }) => {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[key];
    const factor = { "+": 2, "=": 2, "-": 0.5, 0: 0 }[key];
    if (step) {
      const from = cursor ?? chosen() ?? [0, 0];
      const cell = [y, x].map((axis, i) => clamp(from[i] + step[i], 0, axis.names.length - 1));
      y.reveal(cell[0]);
      x.reveal(cell[1]);
      point(cell);
    } else if (factor !== undefined) zoom(factor);
    else if (key === "Enter" || key === " ") open();
    else if (key === "/") search.focus();
    else return false;
    return true;
  });

  function recolour() {
    theme = view && el.isConnected ? themeColours(el) : null;
    if (!theme) return;
    picture = paint(view, theme);
    // JupyterLab hides everything for a moment as it changes the theme, so there is no width.
    if (stage.clientWidth) layOut();
    else redraw();
  }

  model.on("msg:custom", ({ pair, lines }) => {
    asking = false;
    if (!view || !cursor) return;
    if (JSON.stringify(pair) === JSON.stringify(names(cursor))) tip.lastChild.textContent = lines;
    else ask();
  });
  model.on("change:pair", redraw);
  watch(model, (content) => {
    el.hidden = !content;
    view = content && { ...content, cells: typed(Int16Array, content.cells) };
    [cursor, theme, tip.hidden] = [null, null, true];
    if (!view) return;
    // The zoom survives a new subgroup or horizon.
    const renew = (axis, names) =>
      axis?.names.length === names.length ? Object.assign(axis, { names }) : new Axis(names);
    [y, x] = [renew(y, view.row_labels), renew(x, view.column_labels)];
    const swatch = (colour, text) =>
      make("span", {}, make("i", { style: `background: var(--cw-${colour})` }), text);
    key.replaceChildren(
      swatch("blue", "row is better"),
      swatch("orange", "column is better"),
      make("span", {}, `▪ and strong colour: ${view.significant}`),
    );
    recolour();
  });

  const resized = new ResizeObserver(() => (theme ? layOut() : recolour()));
  resized.observe(stage);
  const themed = new MutationObserver(recolour);
  themed.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  return () => [resized, themed].forEach((observer) => observer.disconnect());
}

export default { render };
