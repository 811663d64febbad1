// Sends each form that names an operation to /v1. Its options:
//   ask     a question to answer first          done    what to say afterwards
//   undo    [operation, fields] that takes it back, or true if the server stores it as a decision
//   chosen  act on the notes that are ticked    changes send only the fields that were changed
//   reveal  the dialog that shows the answer's secrets
//   then    where to go, in place of reloading  method  in place of POST

const SECONDS_IN_A_DAY = 86400;
const UNDOS_KEPT = 20;
const DECISIONS_SEARCHED = 10;
const SUBJECT_CHARS = 60;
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
  const { changes, chosen } = JSON.parse(form.dataset.options);
  if (chosen) {
    const boxes = [...form.closest("[data-choice]").querySelectorAll("[data-version]:checked")];
    const byId = (read) => Object.fromEntries(boxes.map((box) => [box.value, read(box.dataset)]));
    fields.ids = boxes.map((box) => box.value);
    Object.assign(fields.seen, { versions: byId(({ version }) => Number(version)), diffs: byId(({ diff }) => diff) });
  }
  for (const { name, value, type, checked, dataset, defaultValue, selectedOptions } of form.elements) {
    const isUnchanged = selectedOptions ? selectedOptions[0]?.defaultSelected : value === defaultValue;
    if (!name || (changes ? isUnchanged : value === "")) continue;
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

// Goes to `address`, or loads the page again, and then shows the message. One with `notices` stays until it is closed.
function leave(message, undo, address, notices = []) {
  if (undo) sessionStorage.setItem("undos", JSON.stringify([...undos(), undo].slice(-UNDOS_KEPT)));
  message = [message, ...notices].filter(Boolean).join(" ");
  if (message) sessionStorage.setItem("said", JSON.stringify({ message, undoable: Boolean(undo), stays: notices.length > 0 }));
  if (!address) return location.reload();
  // Going to the address that is open already would keep the scroll position, and with a `#` load nothing.
  scrollTo(0, 0);
  history.replaceState(null, "", location.pathname + location.search);
  location.assign(address);
}

async function lastDecision() {
  const { decisions } = await call("decision_list", { limit: DECISIONS_SEARCHED });
  return decisions.find(({ client }) => client === "dashboard");
}

function nameOf({ count, subject }) {
  if (count > 1) return `${count} notes.`;
  const plain = subject.replaceAll("`", ""); // The cut could fall between two backticks.
  return plain && `“${plain.length > SUBJECT_CHARS ? `${plain.slice(0, SUBJECT_CHARS).trimEnd()}…` : plain}”`;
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
    const answer = await call(operation, fields);
    const isInInbox = location.pathname === "/";
    leave(outcomeOf(answer) || "Undone.", null, isInInbox || address !== location.pathname + location.search ? address : "");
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
  if (answer.undone) {
    return `Undone. ${nameOf(answer.undone)}${answer.skipped ? ` Left as they are, since they have changed: ${answer.skipped}.` : ""}`;
  }
  if ("proposed" in answer) {
    const found = `New proposals: ${answer.proposed}.`;
    return answer.detail ? `A language model failed, so this dream may be incomplete. ${found}` : `Dreaming has finished. ${found}`;
  }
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
    const before = options.undo === true && (await lastDecision());
    const answer = await call(operation, fields, { method: options.method, progress });
    if (operation === "join") await call("session", { name: answer.name, password: fields.password });
    if (!options.undo) sessionStorage.removeItem("undos");
    if (options.reveal) {
      form.closest("dialog").close();
      form.reset();
      return reveal(document.getElementById(options.reveal), answer);
    }
    let [message, undo] = [outcomeOf(answer), options.undo];
    if (undo === true) {
      const decision = await lastDecision().catch(() => null);
      const isNew = decision && decision.id !== before?.id;
      undo = isNew && ["decision_undo", { decision: decision.id }];
      message ||= isNew ? `${options.done} ${nameOf(decision)}` : options.done;
    }
    // In a queue, the item that takes this one's place comes next.
    const queue = document.querySelector("[data-after]")?.dataset ?? {};
    const back = queue.address ?? location.pathname + location.search;
    const notices = "proposed" in answer && answer.detail ? [answer.detail] : answer.notices;
    leave(message || options.done, undo && [...undo, back], options.then ?? queue.after, notices);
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
document.addEventListener("change", ({ target }) => {
  const group = target.closest("[data-choice]");
  if (!group) return;
  const [all, boxes] = [group.querySelector("[data-chooses-all]"), [...group.querySelectorAll("[data-version]")]];
  if (target === all) for (const box of boxes) box.checked = all.checked;
  all.checked = boxes.every((box) => box.checked);
  group.querySelector("fieldset").disabled = !boxes.some((box) => box.checked);
});
addEventListener("pageshow", (event) => event.persisted && location.reload());

const said = JSON.parse(sessionStorage.getItem("said"));
sessionStorage.removeItem("said");
if (said) {
  const shown = toast(said.message, said.stays ? "outcome" : "outcome passing");
  if (said.undoable) {
    const button = shown.appendChild(element("button", "small", "Undo"));
    button.appendChild(element("kbd", "", "u")).ariaHidden = "true";
    button.addEventListener("click", undoLast);
  }
  if (said.stays) {
    const button = shown.appendChild(element("button", "small quiet", "✕"));
    button.ariaLabel = "Close the message";
    button.addEventListener("click", () => shown.remove());
  }
  // On a phone it is part of the page, above the heading.
  if (getComputedStyle(toasts).position === "static") {
    history.scrollRestoration = "manual";
    scrollTo(0, 0);
  }
}

// An address that goes by position would open another item for whoever it is passed to.
const item = document.querySelector("[data-address]");
const query = new URLSearchParams(location.search);
if (item && query.has("n") && !query.has("id")) history.replaceState(null, "", item.dataset.address);

// A ticket or an invitation comes after the `#`, which is never sent or logged.
const given = new URLSearchParams(location.hash.slice(1));
const door = document.querySelector(".door form");
if (door && given.size) {
  history.replaceState(null, "", location.pathname + location.search);
  if (given.has("ticket")) send(door, { ticket: given.get("ticket") });
  else if (door.elements.code) door.elements.code.value = given.get("code") ?? "";
}
