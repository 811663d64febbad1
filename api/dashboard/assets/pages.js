// Keys, dialogs, selected lines, graphs, and the parts of a page that keep themselves up to date.

const REFRESH_MILLISECONDS = 1500;
const GRAPH_PADDING = 26;
const SMALLEST_LEGIBLE_SCALE = 0.72;
const root = document.documentElement;

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  });
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) return event.target.form?.requestSubmit();
  const typing = event.target.closest("input, textarea, select") || document.querySelector("dialog[open]");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat || localStorage.getItem("keys") === "off") return;
  const target = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (target) {
    event.preventDefault();
    target.matches("input") ? target.select() : target.click();
  } else if (event.key === "u") document.dispatchEvent(new Event("undo"));
  else if (event.key === "/") location.assign("/code");
});

on("click", "[data-opens]", (button) => document.getElementById(button.dataset.opens).showModal());
on("click", "[data-copies]", async (button) => {
  const secret = button.previousElementSibling;
  getSelection().selectAllChildren(secret);
  // Over plain HTTP there is no clipboard, and the selection has to do.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(secret.textContent);
  button.textContent = "Copied";
});
on("click", "[data-theme-switch]", () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.dataset.theme = dark ? "light" : "dark"));
});
on("change", "[data-submits]", (select) => {
  if (select.name === "repo") select.form.elements.branch?.remove();
  if (["repo", "branch"].includes(select.name)) select.form.elements.at?.remove();
  select.form.requestSubmit();
});
// The operations that add also change, so a form that adds must not be given a name that is in use.
on("input", "[data-taken]", (field) => {
  const isTaken = field.value && field.dataset.taken.toLowerCase().split("\n").includes(field.value.toLowerCase());
  field.setCustomValidity(isTaken ? "That name is in use. Choose another, or change it from its row." : "");
});
on("change", "[data-keys-switch]", (box) => localStorage.setItem("keys", box.checked ? "on" : "off"));
for (const box of document.querySelectorAll("[data-keys-switch]")) box.checked = localStorage.getItem("keys") !== "off";

function scrollToMiddle(box, item) {
  const [outer, inner] = [box.getBoundingClientRect(), item.getBoundingClientRect()];
  box.scrollBy(inner.x - outer.x - (outer.width - inner.width) / 2, inner.y - outer.y - (outer.height - inner.height) / 2);
}
for (const item of document.querySelectorAll(".aside [aria-current]")) scrollToMiddle(item.closest(".list"), item);

// On a phone, these tables lose their headings, and each cell shows its own.
for (const cell of document.querySelectorAll(".stacked td")) {
  const heading = cell.closest("table").tHead.rows[0].cells[cell.cellIndex];
  if (!heading.firstElementChild) cell.dataset.label = heading.textContent;
}

// A day and a time are typed in the browser's zone, and travel in UTC. Each is meant up to its end.
for (const moment of document.querySelectorAll("[data-moment]")) {
  const [day, time] = moment.querySelectorAll("input");
  const given = new Date(moment.dataset.moment);
  if (moment.dataset.moment.includes(":") && !isNaN(given)) {
    const local = new Date(given - given.getTimezoneOffset() * 60_000).toISOString();
    day.value = local.slice(0, 10);
    time.value = local.includes("T23:59:59") ? "" : local.slice(11, 16);
  }
  const requireDay = () => (day.required = Boolean(time.value));
  time.addEventListener("input", requireDay);
  day.form.addEventListener("formdata", ({ formData }) => {
    if (day.value) formData.set(day.name, new Date(`${day.value}T${time.value || "23:59"}:59.999`).toISOString());
  });
}

const source = document.querySelector(".source");
if (source) {
  const button = document.querySelector("[data-selection]");
  const place = document.querySelector("#add [name=on]");
  const numberOf = (line) => Number(line.id.slice(1));
  let start = 0;

  function choose(from, to) {
    const [first, last] = [Math.min(from, to), Math.max(from, to)];
    for (const line of source.querySelectorAll(".line")) line.classList.toggle("chosen", first <= numberOf(line) && numberOf(line) <= last);
    history.replaceState(null, "", first ? `#L${first}${first === last ? "" : `-${last}`}` : location.search);
    if (!button) return; // This reader may not write notes.
    button.hidden = !first;
    button.textContent = first === last ? `Add a note on line ${first}` : `Add a note on lines ${first}–${last}`;
    place.value = first ? `${source.dataset.path}:${first}-${last}` : place.defaultValue;
  }

  on("click", ".source .number", (number, event) => {
    event.preventDefault();
    const clicked = numberOf(number.parentElement);
    if (!(event.shiftKey && start)) start = number.parentElement.classList.contains("chosen") ? 0 : clicked;
    choose(start, start && clicked);
  });
  document.addEventListener("selectionchange", () => {
    const { anchorNode, focusNode, isCollapsed } = getSelection();
    const ends = [anchorNode, focusNode].map((node) => (node?.closest ? node : node?.parentElement)?.closest(".source .line"));
    if (!isCollapsed && ends.every(Boolean)) choose(...ends.map(numberOf));
  });
  const linked = /^#L(\d+)(?:-(\d+))?$/.exec(location.hash);
  if (linked) {
    choose((start = Number(linked[1])), Number(linked[2] ?? start));
    source.querySelector(".chosen")?.scrollIntoView({ block: "center" });
  }
}

for (const graph of document.querySelectorAll(".canvas")) {
  const svg = graph.querySelector("svg");
  const size = svg.viewBox.baseVal;
  let scale;
  const zoom = (wanted) => {
    scale = Math.min(Math.max(wanted, 0.2), 2);
    for (const side of ["width", "height"]) svg.setAttribute(side, size[side] * scale);
    scrollToMiddle(graph, graph.querySelector(".centre") ?? svg);
  };
  zoom(Math.max(Math.min((graph.clientWidth - GRAPH_PADDING) / size.width, 1), SMALLEST_LEGIBLE_SCALE));
  on("click", "[data-zooms]", (button) => zoom(scale * button.dataset.zooms));
  for (const type of ["pointerover", "focusin"]) {
    graph.addEventListener(type, (event) => {
      const href = event.target.closest(".node")?.getAttribute("href");
      for (const link of graph.querySelectorAll(".link")) {
        link.classList.toggle("faded", Boolean(href) && link.dataset.start !== href && link.dataset.end !== href);
      }
    });
  }
  graph.addEventListener("pointermove", (event) => {
    if (event.buttons === 1 && event.pointerType === "mouse") graph.scrollBy(-event.movementX, -event.movementY);
  });
}

async function refresh() {
  const live = document.querySelector("[data-live]");
  if (!live) return;
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MILLISECONDS));
  if (!document.hidden && !live.contains(document.activeElement)) {
    const response = await fetch(location.href).catch(() => null);
    // Loading the page leads to the sign-in and back, but would lose what is typed in a dialog.
    if (response?.status === 401) return document.querySelector("dialog[open]") || location.reload();
    const text = (await response?.text().catch(() => "")) ?? "";
    const fresh = new DOMParser().parseFromString(text, "text/html").getElementById(live.id);
    if (fresh) live.replaceWith(fresh);
  }
  refresh();
}
refresh();
