// A file's columns, one to a row, with their first values and their roles.

function render({ model, el }) {
  let table = { columns: [], roles: [], choices: [] };
  let found = [];
  let anchor = 0;
  const ticked = new Set();

  const assign = (columns, role) => model.send({ action: "assign", columns, role });
  const options = (role) => table.choices.map((name) => new Option(name, name, false, name === role));
  const cell = (className, text, title = text) =>
    make("div", { className, title, role: "gridcell" }, text);

  const search = searchField("Search columns", draw);
  const bulk = make("select", { className: "cw-input", "aria-label": "Role of the ticked columns" });
  onChoice(bulk, (role) => {
    if (!role) return;
    assign([...ticked], role);
    ticked.clear();
    draw();
  });
  const all = make("input", { type: "checkbox", "aria-label": "Tick all columns that match" });
  all.onchange = () => tick(found, all.checked);
  const tally = make("span", { className: "cw-help" });
  const titles = ["Column", "Role", "Missing", "First values"].map((text) => cell("", text));
  const head = make("div", { className: "cw-row cw-head", role: "row" }, all, ...titles);
  const list = longList(head, () => 30, 14, makeRow);
  list.element.classList.add("cw-columns");
  el.append(make("div", { className: "cw-tools" }, search, bulk, tally), list.element, list.note);

  function tick(columns, on) {
    for (const column of columns) on ? ticked.add(column) : ticked.delete(column);
    draw();
  }

  function makeRow(place) {
    const column = found[place];
    const [name, short, missing, values] = table.columns[column];
    const box = make("input", { type: "checkbox", checked: ticked.has(column) });
    box.setAttribute("aria-label", `Tick ${name}`);
    box.onclick = ({ shiftKey }) => {
      const from = shiftKey ? anchor : place;
      anchor = place;
      tick(found.slice(Math.min(from, place), Math.max(from, place) + 1), box.checked);
    };
    const role = make("select", { className: "cw-input", "aria-label": `Role of ${name}` });
    role.append(...options(table.roles[column]));
    Object.assign(role.dataset, { column, role: table.roles[column] });
    onChoice(role, (chosen) => assign([column], chosen));
    // Each value is a box of its own, so that one without room goes whole.
    const first = cell("cw-help cw-values", "", values);
    first.append(...values.split(/(?= · )/).map((value) => make("span", {}, value)));
    const cells = [cell("", short, name), role, cell("cw-number", missing), first];
    return make("div", { className: "cw-row", role: "row" }, box, ...cells);
  }

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const matches = (i) => table.columns[i][0].toLowerCase().includes(wanted);
    found = [...table.columns.keys()].filter(matches);
    all.checked = found.length > 0 && found.every((column) => ticked.has(column));
    const prompt = ticked.size ? `Make ${ticked.size} ticked…` : "Tick columns to set many";
    bulk.replaceChildren(new Option(prompt, ""), ...options());
    bulk.disabled = !ticked.size;
    tally.textContent = table.tally ?? "";
    list.show(found.length);
  }

  watch(model, (content) => {
    if (!content) return;
    const earlier = table;
    table = content;
    if (table.file !== earlier.file) {
      ticked.clear();
      search.value = "";
      return draw();
    }
    // In place, since the user may by now be choosing in the next row.
    tally.textContent = table.tally;
    for (const menu of list.element.querySelectorAll("select")) {
      const role = table.roles[menu.dataset.column];
      if (role !== menu.dataset.role || menu !== document.activeElement) menu.value = role;
      menu.dataset.role = role;
    }
  });
}

export default { render };
