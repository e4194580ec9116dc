// Progress with a way to cancel, or what went wrong.

function render({ model, el }) {
  guardKeyboard();
  const text = make("span", { className: "cw-status-text" });
  const bar = make("progress", { max: 1, "aria-label": "Progress" });
  const cancel = button("Cancel", () => model.send({ action: "cancel" }));
  const again = button("Run again", () => model.send({ action: "again" }));
  const line = make("div", { className: "cw-status", role: "status" }, text, bar, cancel, again);
  line.dataset.status = "idle";
  el.append(line);
  // A shorter tab would leave the user looking at whatever follows the workbench.
  model.on("msg:custom", ({ reveal }) => {
    const frame = reveal && el.closest(".cw-frame");
    if (frame && frame.matches(":focus-within, :hover")) {
      frame.firstElementChild.scrollIntoView({ block: "nearest" });
    }
  });
  watch(model, (content) => {
    const { status = "idle", message = "", share = 0, stale = false } = content ?? {};
    Object.assign(line.dataset, { status, stale });
    text.textContent = message;
    bar.hidden = cancel.hidden = status !== "running";
    again.hidden = status !== "cancelled";
    if (share > 0) bar.value = share;
    else bar.removeAttribute("value");
  });
}

// A download listens on the model, not on its views, so that a panel shown twice saves one file.
function initialize({ model }) {
  model.on("msg:custom", ({ download }, buffers) => {
    if (!download) return;
    const href = URL.createObjectURL(new Blob(buffers, { type: "application/octet-stream" }));
    make("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

export default { initialize, render };
