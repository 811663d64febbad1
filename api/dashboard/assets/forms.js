// Sends each form that names an operation to /v1. Its options:
//   ask     a question to answer first          done    what to say afterwards
//   undo    [operation, fields] that takes it back
//   also    [operation, fields] to call next    reveal  the dialog that shows the answer's secrets
//   then    where to go, in place of reloading  method  in place of POST

const SECONDS_IN_A_DAY = 86400;
const UNDOS_KEPT = 20;
const toasts = document.querySelector(".toasts");
let busy = false;

async function call(operation, fields, { method = "POST", progress } = {}) {
  const response = await fetch(`/v1/${operation}`, {
    method,
    headers: { "content-type": "application/json", accept: "application/x-ndjson", "anchorline-client": "dashboard" },
    body: JSON.stringify(fields),
  }).catch(() => Promise.reject(new Error("The server does not answer. Nothing on this page is lost.")));
  if (!response.headers.get("content-type")?.includes("json")) throw new Error(`The server answered ${response.status}.`);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let answer, rest = "";
  for (let ended = false; !ended; ) {
    const { value, done } = await reader.read();
    ended = done;
    const lines = (rest + (value ?? "\n")).split("\n");
    rest = lines.pop();
    for (const line of lines.filter(Boolean).map((text) => JSON.parse(text))) {
      if (line.event === "progress") progress?.(line);
      else answer = line;
    }
  }
  if (!answer) throw new Error("The server stopped before it had answered.");
  if (answer.error) {
    const { code, message, hint, candidates } = answer.error;
    const advice = candidates.length ? `It could be: ${candidates.join(", ")}.` : hint;
    throw Object.assign(new Error([message, advice].join(" ")), { code });
  }
  if (answer.outcome === "rejected") throw new Error(`The note was rejected: ${answer.reason}.`);
  return answer;
}

function fieldsOf(form) {
  const fields = JSON.parse(form.dataset.fields);
  for (const { name, value, type, checked, dataset } of form.elements) {
    if (!name || value === "") continue;
    if (type === "checkbox") fields[name] = checked;
    else if (dataset.kind === "list") fields[name] = value.split(",").map((item) => item.trim()).filter(Boolean);
    else if (dataset.kind === "one") fields[name] = [value];
    else if (dataset.kind === "days") fields[name] = Number(value) * SECONDS_IN_A_DAY;
    else fields[name] = type === "number" ? Number(value) : value;
  }
  return fields;
}

function element(tag, className, textContent) {
  return Object.assign(document.createElement(tag), { className, textContent });
}

// Returns a message as an element. In the server's messages, backticks mark code.
function sentence(text) {
  const span = element("span", "text", "");
  span.append(...text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", "", part) : part)));
  return span;
}

function toast(text, className = "") {
  const shown = element("div", `toast ${className}`, "");
  shown.append(sentence(text));
  toasts.replaceChildren(shown);
  return shown;
}

function tell(form, text, className) {
  form.querySelector(".said")?.remove();
  if (!form.classList.contains("stack")) return toast(text, className);
  const said = element("p", `said notice ${className}`, "");
  said.append(sentence(text));
  said.role = "alert";
  form.lastElementChild.before(said);
  return said;
}

// Shows an error in the form that met it, or else in a toast.
function report(error, form) {
  const shown = form ? tell(form, error.message, "bad") : toast(error.message, "bad");
  if (error.code !== "signed_out") return;
  const link = shown.appendChild(element("a", "", "Sign in again"));
  link.href = `/sign-in?next=${encodeURIComponent(location.pathname + location.search)}`;
  if (!form?.classList.contains("stack")) return;
  link.target = "_blank";
  shown.append(" in a new tab, then send this once more. What you typed stays here.");
}

function undos() {
  return JSON.parse(sessionStorage.getItem("undos") ?? "[]");
}

function leave(message, undo, address, notices = []) {
  if (undo) sessionStorage.setItem("undos", JSON.stringify([...undos(), undo].slice(-UNDOS_KEPT)));
  message = [message, ...notices].filter(Boolean).join(" ");
  if (message) sessionStorage.setItem("said", JSON.stringify({ message, undoable: Boolean(undo), stays: notices.length > 0 }));
  if (address) location.assign(address);
  else location.reload();
}

async function undoLast() {
  const earlier = undos();
  if (busy || !earlier.length) return;
  const [operation, fields, address] = earlier.pop();
  // A stray key in the inbox must not take back, say, a change of someone's role.
  if (address.split("?")[0] !== location.pathname) return;
  busy = true;
  sessionStorage.setItem("undos", JSON.stringify(earlier));
  try {
    await call(operation, fields);
    leave("Undone.", null, address === location.pathname + location.search ? "" : address);
  } catch (error) {
    busy = false;
    report(error);
  }
}

function reveal(dialog, answer) {
  for (const place of dialog.querySelectorAll("[data-answer]")) {
    const value = place.dataset.answer.split(".").reduce((inside, name) => inside[name], answer);
    place.textContent = place.dataset.prefix + value;
    place.closest(".secret").hidden = !value;
  }
  dialog.addEventListener("close", () => location.reload());
  dialog.showModal();
}

function outcomeOf(answer) {
  if (answer.left && (answer.left.length || answer.notes.length !== 1)) {
    return `Notes confirmed: ${answer.notes.length}.${answer.left.length ? ` Left to review one by one: ${answer.left.length}.` : ""}`;
  }
  const isUnusual = ["duplicate", "merged", "conflict", "pending"].includes(answer.outcome);
  return isUnusual ? `Note ${answer.outcome}: ${answer.reason}.` : "";
}

async function send(form, fields) {
  const { operation } = form.dataset;
  const options = JSON.parse(form.dataset.options);
  if (busy || (options.ask && !confirm(options.ask))) return;
  busy = true;
  form.ariaBusy = "true";
  const progress = ({ stage, done, total }) => tell(form, total ? `${stage}: ${done} of ${total}` : `${stage}…`, "");
  try {
    const answer = await call(operation, fields, { method: options.method, progress });
    if (options.also) await call(...options.also);
    if (operation === "join") await call("session", { name: answer.name, password: fields.password });
    if (!options.undo) sessionStorage.removeItem("undos");
    if (options.reveal) {
      form.closest("dialog").close();
      form.reset();
      return reveal(document.getElementById(options.reveal), answer);
    }
    leave(outcomeOf(answer) || options.done, options.undo && [...options.undo, location.pathname + location.search], options.then, answer.notices);
  } catch (error) {
    busy = false;
    form.ariaBusy = "false";
    if (!form.classList.contains("stack")) form.reset();
    report(error, form);
  }
}

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.operation) return;
  event.preventDefault();
  send(event.target, fieldsOf(event.target));
});
document.addEventListener("undo", undoLast);
addEventListener("pageshow", (event) => event.persisted && location.reload());

const said = JSON.parse(sessionStorage.getItem("said"));
sessionStorage.removeItem("said");
if (said) {
  const shown = toast(said.message, said.undoable || said.stays ? "" : "passing");
  if (said.undoable) {
    const button = shown.appendChild(element("button", "small", "Undo"));
    button.appendChild(element("kbd", "", "u")).ariaHidden = "true";
    button.addEventListener("click", undoLast);
  }
}

// A ticket or an invitation comes after the `#`, which is never sent or logged.
const given = new URLSearchParams(location.hash.slice(1));
const door = document.querySelector(".door form");
if (door && given.size) {
  history.replaceState(null, "", location.pathname + location.search);
  if (given.has("ticket")) send(door, { ticket: given.get("ticket") });
  else if (door.elements.code) door.elements.code.value = given.get("code") ?? "";
}
