// One row for each marker: a heatmap of C across the outcomes, and a forest plot of one outcome.

const BEST = 1;
const NOTED = 2;
const INVERSE = 4; // as the data show it
const OPPOSED = 8; // to the direction in which C was computed
const UNCLEAR = 16;
const FOUND = 32; // by the corrected test against chance

function render({ model, el }) {
  let view = null;
  let awaited = null; // the marker that the arrows have reached, until the kernel has caught up
  const head = make("div", { className: "cw-row cw-head", role: "row" });
  const groups = () => view.groups.length;
  const list = longList(head, () => Math.max(26, 8 + 12 * groups()), 18, makeRow);
  const key = make("div", { className: "cw-key" });
  list.element.classList.add("cw-overview");
  list.element.setAttribute("aria-label", "Concordance of each marker with each outcome");
  el.classList.add("cw-measured");
  el.append(list.element, list.note, key);

  const fixed = (value) => (Number.isNaN(value) ? "–" : value.toFixed(3));
  const across = (value) => `${(100 * (value - view.axis[0])) / (view.axis[1] - view.axis[0])}%`;
  function pick(choice) {
    awaited = null;
    model.send({ action: "pick", ...choice });
  }
  const open = (marker) => (event) => {
    event?.stopPropagation();
    model.send({ action: "open", marker });
  };
  const at = (row, outcome, group) => (row * view.outcomes.length + outcome) * groups() + group;
  const everyGroup = (makeOne) => view.groups.map((_, group) => makeOne(group));
  const span = (className, style, ...children) =>
    make("span", { className, style }, ...children);

  function interval(i) {
    const limits = Number.isNaN(view.low[i]) ? "" : ` (${fixed(view.low[i])} to ${fixed(view.high[i])})`;
    return fixed(view.c[i]) + limits;
  }

  // The arrow and the words for a cell's direction.
  function trend(i, outcome) {
    return view.flags[i] & UNCLEAR ? ["", ""] : view.trends[outcome][view.flags[i] & INVERSE ? 1 : 0];
  }

  function heat(row, outcome, group) {
    const i = at(row, outcome, group);
    const [c, flags] = [view.c[i], view.flags[i]];
    const lines = [
      `${view.titles[row]} on ${view.outcome_titles[outcome]} ${view.groups[group]}`,
      `${view.measure} ${interval(i)}, n = ${view.n[i].toLocaleString("en")}`,
      trend(i, outcome)[1],
      flags & OPPOSED ? "It is under 0.5 because it was computed for the other direction" : "",
      flags & BEST ? "In the best set" : "",
      view.notes[i] ?? "",
    ];
    const cell = make("div", { className: "cw-heat", role: "gridcell" }, fixed(c));
    cell.dataset.arrow = trend(i, outcome)[0];
    const strength = Math.min(1, Math.abs(c - 0.5) / view.reach) || 0;
    cell.style.setProperty("--cw-strength", `${Math.round(62 * strength)}%`);
    cell.classList.toggle("cw-below", c < 0.5);
    cell.classList.toggle("cw-best", Boolean(flags & BEST));
    cell.classList.toggle("cw-noted", Boolean(flags & NOTED));
    cell.title = lines.filter(Boolean).join("\n");
    cell.onclick = (event) => {
      event.stopPropagation();
      pick({ marker: view.markers[row], outcome: view.outcomes[outcome], group });
    };
    return cell;
  }

  function whisker(row, group) {
    const i = at(row, view.outcome, group);
    const line = span(`cw-whisker cw-group-${group % 6}`, "");
    line.title = `${view.groups[group]} ${interval(i)}`.trim();
    line.classList.toggle("cw-best", Boolean(view.flags[i] & BEST));
    if (!Number.isNaN(view.low[i])) {
      const ends = `left: ${across(view.low[i])}; right: calc(100% - ${across(view.high[i])})`;
      line.append(span("cw-interval", ends));
    }
    if (!Number.isNaN(view.c[i])) line.append(span("cw-point", `left: ${across(view.c[i])}`));
    return line;
  }

  function makeRow(row) {
    const name = view.markers[row];
    const shown = at(row, view.outcome, view.group);
    const title = `${view.titles[row]}: open its curves`;
    const link = make("span", { className: "cw-link", title, onclick: open(name) }, view.labels[row]);
    const found = view.flags[shown] & FOUND ? "" : "cw-help";
    const chance = span("cw-chance", `left: ${across(0.5)}`);
    const element = make(
      "div",
      { className: "cw-row", role: "row", onclick: () => pick({ marker: name }) },
      make("div", { className: "cw-name", role: "rowheader", title: name }, link),
      make("div", { className: "cw-number cw-rank", role: "gridcell" }, view.ranks[row] ?? ""),
      ...view.outcomes.flatMap((_, outcome) => everyGroup((group) => heat(row, outcome, group))),
      make("div", { className: "cw-forest" }, chance, ...everyGroup((group) => whisker(row, group))),
      make("div", { className: "cw-number cw-estimate", role: "gridcell" }, interval(shown)),
      make("div", { className: `cw-number cw-p ${found}`, role: "gridcell" }, view.p[row]),
      make("div", { className: "cw-trend", role: "gridcell" }, trend(shown, view.outcome)[1]),
      make("div", { className: "cw-number cw-help cw-n" }, view.n[shown].toLocaleString("en")),
    );
    element.ariaSelected = String(name === view.marker);
    return element;
  }

  function heading(name, outcome, group) {
    const label = view.groups[group];
    const title = `Show ${view.outcome_titles[outcome]} ${label}`.trim();
    const onclick = () => pick({ outcome: name, group });
    const texts = [view.headings[outcome].replaceAll("_", "_\u200b"), label];
    const horizon = span("cw-until", "", view.horizons[outcome][group]);
    const parts = [...texts.map((text) => span("", "", text)), horizon];
    const element = make("button", { className: "cw-outcome", title, onclick, "aria-label": title }, ...parts);
    element.ariaPressed = String(outcome === view.outcome && group === view.group);
    return element;
  }

  function draw(content) {
    el.hidden = !content;
    if (!content) return;
    view = { ...content, flags: typed(Uint8Array, content.flags), n: typed(Int32Array, content.n) };
    if (awaited === view.marker || !view.markers.includes(awaited)) awaited = null;
    view.marker = awaited ?? view.marker;
    for (const name of ["c", "low", "high"]) view[name] = typed(Float64Array, content[name]);
    // Each column is as wide as its longest text, so that no number is ever cut.
    const widen = (column, texts, least) => {
      const longest = texts.reduce((most, text) => Math.max(most, text.length), least);
      list.element.style.setProperty(`--cw-${column}`, `calc(${longest}ch + 14px)`);
    };
    widen("name", view.labels.map((label) => label.replace(/[…MW]/g, "$&$&")), 7); // wide letters
    widen("rank", view.ranks, 8);
    widen("n", [view.n.reduce((a, b) => Math.max(a, b), 0).toLocaleString("en")], 4);
    list.element.style.setProperty("--cw-cells", view.outcomes.length * groups());
    const ticks = view.ticks.map((tick) => span("cw-tick", `left: ${across(tick)}`, String(tick)));
    head.replaceChildren(
      make("div", { className: "cw-name" }, "Marker"),
      make("div", { className: "cw-number cw-rank", title: view.rank_help }, "Rank"),
      ...view.outcomes.flatMap((name, i) => everyGroup((group) => heading(name, i, group))),
      make("div", { className: "cw-axis" }, span("cw-title", "", view.headings[view.outcome]), ...ticks),
      make("div", { className: "cw-number cw-estimate" }, view.interval),
      make("div", { className: "cw-number cw-p" }, view.p_name),
      make("div", { className: "cw-trend" }, "Direction"),
      make("div", { className: "cw-number cw-n" }, "n"),
    );
    const sample = (className, text) =>
      span("", "", span(`cw-whisker ${className}`, "", span("cw-point", "left: 50%")), text);
    const plain = groups() > 1 ? "cw-group-5" : "";
    const trends = (arrow) =>
      new Set(view.trends.flat().flatMap(([own, words]) => (own === arrow ? [words] : [])));
    key.replaceChildren(
      ...(groups() > 1 ? everyGroup((i) => sample(`cw-best cw-group-${i % 6}`, view.groups[i])) : []),
      ...(view.ranked ? [sample(`cw-best ${plain}`, "best set (bold)"), sample(plain, "others")] : []),
      ...[..."↑↓"].map((arrow) => span("", "", `${arrow} ${[...trends(arrow)].join(", or ")}`)),
      span("", "", "0.5 is chance"),
      span("", "", view.rank_help),
      span("", "", "click a name, or press Enter, for its curves"),
    );
    list.show(view.markers.length);
  }

  takeKeys(list.element, ({ key, target }) => {
    if (key === "Enter" && target === list.element) {
      open(view.marker ?? view.markers[0])();
      return true;
    }
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (!step || target !== list.element) return false;
    const row = view.markers.indexOf(view.marker) + step;
    if (row in view.markers) {
      pick({ marker: view.markers[row] });
      awaited = view.marker = view.markers[row];
      list.reveal(row);
      list.show(view.markers.length);
    }
    return true;
  });
  watch(model, draw);
}

export default { render };
