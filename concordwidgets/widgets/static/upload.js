// A file goes up in acknowledged chunks: Jupyter drops any one message of over 10 MiB.

const CHUNK_BYTES = 2 ** 21;

/** Enter opens the file even if the path is as before, since the file may have been mended. */
function pathField(model) {
  const field = make("input", { type: "text", className: "cw-input", spellcheck: false });
  const open = () => model.send({ action: "path", text: field.value });
  field.addEventListener("keydown", ({ key }) => key === "Enter" && open());
  model.on("msg:custom", ({ clear }) => clear && (field.value = ""));
  const title = "A file on the computer that runs this notebook";
  const label = make("label", { title }, make("span", { className: "cw-label" }, model.get("typed")), field);
  return make("div", { className: "cw-path" }, label, button("Open", open));
}

function render({ model, el }) {
  const input = make("input", { type: "file", hidden: true, accept: model.get("accept") });
  const text = make("span", { className: "cw-help" });
  const bar = make("progress", { max: 1, hidden: true, "aria-label": "Upload" });
  const choose = button(model.get("label"), () => input.click(), { className: "cw-button cw-main" });
  const cancel = button("Cancel upload", () => stop("Upload cancelled."), { hidden: true });
  const zone = make("div", { className: "cw-drop" }, input, choose, text, bar, cancel);
  const error = make("p", { className: "cw-warning", role: "alert", hidden: true });
  el.append(zone);
  if (model.get("typed")) el.append(pathField(model));
  el.append(error);
  watch(model, (content) => {
    error.hidden = !content;
    error.textContent = content?.error ?? "";
  });
  let current = null;

  function rest(message = "or drop it here: CSV, Excel, Parquet, SAS, SPSS, Stata or an assay vendor's file") {
    current = null;
    bar.hidden = cancel.hidden = true;
    text.textContent = message;
  }

  function stop(message) {
    model.send({ action: "abandon" });
    rest(message);
  }

  async function sendFrom(offset) {
    const { id, file } = current;
    bar.value = offset / (file.size || 1);
    try {
      const bytes = await file.slice(offset, offset + CHUNK_BYTES).arrayBuffer();
      const message = { action: "chunk", id, name: file.name, size: file.size, offset };
      if (current?.id === id) model.send(message, undefined, [bytes]);
    } catch (error) {
      stop(`The browser could not read ${file.name}: ${error.message}`);
    }
  }

  function start(file) {
    if (!file) return;
    current = { id: Math.random().toString(36).slice(2), file };
    bar.hidden = cancel.hidden = false;
    text.textContent = `Uploading ${file.name}`;
    sendFrom(0);
  }

  model.on("msg:custom", (reply) => {
    if (!current || reply.id !== current.id) return;
    if (reply.more) sendFrom(reply.received);
    else rest();
  });
  input.onchange = () => {
    start(input.files[0]);
    input.value = ""; // or choosing the same file again, once mended, would do nothing
  };
  zone.ondragover = zone.ondragleave = zone.ondrop = (event) => {
    event.preventDefault();
    event.stopPropagation();
    zone.classList.toggle("cw-over", event.type === "dragover");
    if (event.type === "drop") start(event.dataTransfer.files[0]);
  };
  rest();
}

export default { render };
