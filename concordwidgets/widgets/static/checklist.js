// Any number of choices out of a few, or out of thousands with a search.

const FEW = 12;
const MOST_SHOWN = 200;

function render({ model, el }) {
  const label = model.get("label");
  const search = searchField("Search the list", draw);
  const tools = make(
    "span",
    { className: "cw-bulk" },
    search,
    button("All", () => choose(matches(), true), { title: "Tick all that match the search" }),
    button("None", () => choose(matches(), false), { title: "Untick all that match the search" }),
  );
  const chips = make("div", { className: "cw-chips" });
  const title = make("div", { className: "cw-label cw-term", title: model.get("help") }, label);
  const top = make("div", { className: "cw-checklist" }, title, tools);
  el.append(make("div", { role: "group", "aria-label": label }, top, chips));

  function matches() {
    const wanted = search.value.trim().toLowerCase();
    return [...model.get("labels").keys()].filter((i) => inFull(i).toLowerCase().includes(wanted));
  }

  function inFull(place) {
    const [text, name] = [model.get("labels")[place], model.get("names")[place]];
    return name ? `${text}: ${name}` : text;
  }

  function choose(places, ticked) {
    const chosen = new Set(model.get("index"));
    for (const place of places) ticked ? chosen.add(place) : chosen.delete(place);
    model.set("index", [...chosen]);
    model.save_changes();
  }

  function tick() {
    const chosen = new Set(model.get("index"));
    for (const box of chips.querySelectorAll("input")) box.checked = chosen.has(+box.value);
  }

  function draw() {
    const labels = model.get("labels");
    tools.hidden = labels.length <= FEW && !model.get("bulk");
    search.hidden = labels.length <= FEW;
    if (search.hidden) search.value = "";
    const found = matches();
    const chip = (value) => {
      const onchange = ({ target }) => choose([value], target.checked);
      const box = make("input", { type: "checkbox", value, onchange });
      const [text, short] = [inFull(value), model.get("short")[value]];
      return make("label", { className: "cw-chip", title: text }, box, make("span", {}, short));
    };
    chips.replaceChildren(...found.slice(0, MOST_SHOWN).map(chip));
    const rest = found.length - MOST_SHOWN;
    const remark = rest > 0 ? `and ${rest.toLocaleString("en")} more: search for them` : "None";
    if (rest > 0 || !found.length) chips.append(make("span", { className: "cw-help" }, remark));
    tick();
  }

  model.on("change:labels", draw);
  model.on("change:index", tick);
  draw();
}

export default { render };
