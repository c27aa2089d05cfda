// The upload page. A report on show always belongs to the files and fields on show.
const find = selector => document.querySelector(selector);
const [form, drop, listing, more, status, result, save] =
  ["form", "#drop", "#files", "#more", "#status", "#result", "#save"].map(find);
const chosen = form.elements.file;
const field = name => form.elements[name];
// A newer request of the same kind cancels the one before it.
const running = {inspect: new AbortController(), report: new AbortController()};

class Refusal extends Error {
  constructor(detail, fields = []) {
    super(detail);
    this.fields = fields;
  }
}

function cancel(kind) {
  running[kind].abort();
  running[kind] = new AbortController();
}

// The reply's text. A cancelled request never settles, so that its answer cannot show.
async function post(kind, body) {
  cancel(kind);
  const {signal} = running[kind], token = find("#token")?.value;
  const size = [...chosen.files].reduce((sum, file) => sum + file.size, 0);
  if (size > form.dataset.limit * 2 ** 20) throw new Refusal(`That is over the limit of ${form.dataset.limit} MiB.`);
  let reply, text;
  try {
    reply = await fetch(kind, {method: "POST", body, signal, headers: token ? {Authorization: `Bearer ${token}`} : {}});
    text = await reply.text();
  } catch {
    if (!signal.aborted) throw new Refusal(
      "No answer came from the server. Check that bearingdx serve is still running, and that the file has not been " +
      "moved or changed since you chose it. Then try again."
    );
  }
  if (signal.aborted) return new Promise(() => {});
  if (reply.ok) return text;
  if (reply.status === 401) throw new Refusal("The token is missing or wrong.", ["token"]);
  if (!reply.headers.get("content-type")?.includes("json")) throw new Refusal(`The server failed (${reply.status}).`);
  const {detail, fields} = JSON.parse(text);
  throw new Refusal(detail, fields);
}

// The server names a fact in backticks.
const worded = text => text.replace(/`(\w+)`/g, (whole, name) => field(name)?.dataset.name ?? whole);

function tell(text, isProblem = false) {
  status.textContent = worded(text).replace(/^(the|an?) /, start => start[0].toUpperCase() + start.slice(1));
  status.className = isProblem ? "warning" : "";
}

function refuse(error) {
  tell(error.message, true);
  const input = field(error.fields?.[0]);
  if (!input) return;
  offer(input.name, true);
  input.ariaInvalid = "true";
  if (more.contains(input)) more.open = true;
  input.focus();
}

function offer(name, wanted) {
  if (!name) return;
  field(name).closest("label").hidden = field(name).disabled = !wanted;
}

function forgetReport() {
  cancel("report");
  result.hidden = true;
  find("#frame").replaceChildren();
  URL.revokeObjectURL(save.href);
  tell("");
  for (const input of form.elements) input.ariaInvalid = null;
}

function describe({file, channels, error}) {
  const item = document.createElement("li"), name = document.createElement("strong");
  name.textContent = file;
  const about = ({channel, samples, rate, unit, rpm}) => [
    channels.length > 1 && `channel ${channel}`,
    rate ? `${+(samples / rate).toPrecision(3)} s at ${+rate.toPrecision(6)} Hz` : `${samples} samples, no rate`,
    unit ? `in ${unit}` : "no unit",
    rpm && `${Math.round(rpm)} rpm`,
  ].filter(Boolean).join(", ");
  item.append(name, ": ", error ? worded(error).replace(`${file}: `, "") : channels.map(about).join("; "));
  item.className = error ? "warning" : "";
  return item;
}

// Shows what the files say about themselves, and asks only for the rest.
function adaptTo(files) {
  listing.replaceChildren(...files.map(describe));
  const channels = files.flatMap(file => file.channels);
  const allState = name => channels.length > 0 && files.every(file => !file.error) && channels.every(each => each[name]);
  offer("rate", !allState("rate"));
  offer("unit", !allState("unit_is_known"));
  field("rpm").placeholder = allState("rpm") ? "as in the file" : "";
  const needsSensitivity = channels.some(each => each.unit_is_raw);
  find(needsSensitivity ? "#main" : "#rarer").append(field("sensitivity").closest("label"));
  find("#channels").replaceChildren(...[...new Set(channels.map(each => each.channel))].map(name => new Option(name)));
}

async function inspect() {
  forgetReport();
  cancel("inspect");
  adaptTo([]);
  if (!chosen.files.length) return;
  const body = new FormData();
  for (const file of chosen.files) body.append("file", file);
  try {
    adaptTo(JSON.parse(await post("inspect", body)));
  } catch (error) {
    refuse(error);
  }
}

function showReport(page) {
  // A new frame each time: one that is given a second document while hidden stays blank.
  const frame = Object.assign(document.createElement("iframe"), {title: "Report", srcdoc: page});
  frame.sandbox = "allow-scripts allow-downloads allow-modals";
  result.hidden = false;
  find("#frame").replaceChildren(frame);
  const name = chosen.files.length > 1 ? "recordings" : chosen.files[0].name.replace(/\.\w+$/, "");
  save.download = `${name}-${new Date().toLocaleDateString("sv")}.html`;
  save.href = URL.createObjectURL(new Blob([page], {type: "text/html"}));
  tell("");
  result.scrollIntoView();
}

form.addEventListener("submit", async event => {
  event.preventDefault();
  forgetReport();
  const body = new FormData();
  for (const [name, value] of new FormData(form)) if (value.name ?? value.trim()) body.append(name, value);
  tell("Working…");
  try {
    showReport(await post("report", body));
  } catch (error) {
    refuse(error);
  }
});
form.addEventListener("input", forgetReport);
chosen.addEventListener("change", inspect);
find("#token")?.addEventListener("change", () => listing.children.length || inspect());

// The report prints itself: printed as a part of this page, its figures would be split between sheets.
const printReport = () => find("iframe").contentWindow.postMessage("print", "*");
find("#print").addEventListener("click", printReport);
document.addEventListener("keydown", event => {
  if (event.key !== "p" || !(event.ctrlKey || event.metaKey) || result.hidden) return;
  event.preventDefault();
  printReport();
});

// The whole page takes a drop, or a near miss would replace it with the file.
document.addEventListener("dragover", event => {
  event.preventDefault();
  drop.className = "over";
});
document.addEventListener("dragleave", () => drop.className = "");
document.addEventListener("drop", event => {
  drop.className = "";
  if (event.target === field("machine_file") || !event.dataTransfer.files.length) return;
  event.preventDefault();
  chosen.files = event.dataTransfer.files;
  inspect();
});
addEventListener("message", ({source, data}) => {
  const frame = find("iframe");
  if (source === frame?.contentWindow) frame.style.height = `${Math.ceil(data.height) + 1}px`;
});
