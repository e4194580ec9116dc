// HTML that Python has escaped, with at most one picture.

/** In a table that is too wide, an interval may go under its estimate, but stays on one line. */
function tighten(box) {
  box.classList.add("cw-tight");
  for (const cell of box.querySelectorAll("td.cw-number")) {
    cell.textContent = cell.textContent.replace(/ (?!\()/g, "\u00a0");
  }
}

function render({ model, el }) {
  let address = null;
  const release = () => address && URL.revokeObjectURL(address);
  el.classList.add("cw-pane");
  watch(model, (content, buffers) => {
    el.innerHTML = content?.html ?? "";
    for (const box of el.querySelectorAll(".cw-scroll")) {
      new ResizeObserver(() => box.scrollWidth > box.clientWidth && tighten(box)).observe(box);
      box.after(make("div"));
      guardEdges(box, box.nextElementSibling);
    }
    release();
    if (buffers?.length) {
      address = URL.createObjectURL(new Blob([buffers[0]], { type: "image/png" }));
      el.querySelector("img").src = address;
    }
  });
  model.on("msg:custom", ({ dim }) => dim && el.firstElementChild?.classList.add("cw-stale"));
  el.onclick = async ({ target }) => {
    if (target.matches("[data-press]")) model.send({ action: "press", label: target.textContent });
    if (!target.matches("[data-copy]")) return;
    const code = el.querySelector("pre");
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      target.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from pages that are not served securely.
      target.textContent = "Press Ctrl+C";
    }
  };
  return release;
}

export default { render };
