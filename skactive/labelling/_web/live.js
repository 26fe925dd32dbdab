// The views of `skactive label`, and the status above them.
const PURPOSES = {
  grid: "Click the odd ones out, then confirm the rest. The odd ones wait under Label.",
  find: "The likeliest first, without their near-copies.",
  review: "The labels most likely to be wrong come first. Enter keeps one.",
  audit: "A fair sample, by which the report measures the model. It never learns from these.",
  classes: "Choose an image to change its label.",
};
const ENDS = {
  label: { title: "Nothing is left to label", text: "Every image has an answer, or is in the audit." },
  find: { title: "No more to offer", text: "No unlabelled image is left, or the class has no label to go by." },
  review: { title: "Nothing to review", text: "Every label has been reviewed, or there is no model yet to doubt one." },
  audit: {
    title: "The audit is done", text: "The report is ready.",
    action: { name: "Go to the report", run: () => openView("model") },
  },
};

let view = "label";
let queue = null;
let chosen; // The class of Grid, Find and Classes.
let isByPointer = false;
let shownAs; // What the view last depended on.

const server = new Server({
  onState: render,
  onRefusal(edits, message) {
    screen.revert(edits);
    notify(`Not saved. ${message}`);
  },
});
const screen = new Screen({
  classes: () => server.classes(),
  caption: ({ path, extras }) => path + (extras.disputed ? ` · labelled both ways: ${extras.disputed.replaceAll("\n", " or ")}?` : ""),
  strip: () => screen.items.slice(Math.max(0, screen.position - 16), screen.position + 1),
  end: () => (queue?.isExhausted ? ENDS[view] : { title: queue ? "One moment" : "Saving", text: "" }),
  save(edits, isUndo) {
    server.send(edits);
    const isRenaming = view === "review" && edits[0].item.purpose !== "review";
    if (view === "classes" || isRenaming || (view === "grid" && isUndo)) shownAs = null;
    render();
  },
  async itemsOf(answer) {
    if (server.unsaved.length) throw new Error("Some labels are not saved yet. Try again in a moment.");
    const shown = (path, purpose) => screen.items.find((item) => item.path === path && item.purpose === purpose && item.answer === answer);
    return Object.entries(await Server.ask("answered", { answer })).flatMap(([purpose, paths]) =>
      paths.map((path) => shown(path, purpose) ?? asItem({ path, answer }, purpose)));
  },
});
const gallery = new Gallery(screen, server);

function openView(next, name = chosen) {
  [view, chosen, shownAs] = [next, name, null];
  render();
}

// Why a view has nothing to show yet.
function obstacle({ progress, hasModel, nAudit, nConflicts, classes }) {
  const needsModel = { grid: true, model: true, audit: !nAudit, review: !nConflicts }[view];
  if ((needsModel || view === "find") && progress !== null) return "The model needs all the images read first. You can label meanwhile.";
  if (needsModel && !hasModel) return "The model needs labels of two classes first.";
  return view === "find" && !classes.length ? "Label one example first." : null;
}

function render() {
  renderStatus();
  const { state } = server;
  if (!state) return;
  const names = [...server.classes().keys()];
  if (!names.includes(chosen) && !(view === "classes" && chosen === SKIPPED)) chosen = names[0] ?? SKIPPED;
  const [reason, hasClass] = [obstacle(state), view === "grid" || view === "find"];
  const part = reason ? "empty" : { grid: "gallery", classes: "gallery", model: "model", audit: !state.nAudit && "new-audit" }[view] || "screen";
  const now = JSON.stringify([view, part, (hasClass || view === "classes") && chosen]);
  // Labels are listed once the edits to them are on disk.
  const isEarly = (view === "classes" || view === "review") && server.unsaved.length && !server.problem;
  if (gallery.emptyFor !== null && gallery.emptyFor !== state.modelVersion) shownAs = null;
  if (now !== shownAs && !isEarly) {
    shownAs = now;
    enter(part, reason);
  }
  const options = names.toSorted((a, b) => a.localeCompare(b, undefined, { numeric: true }));
  if (JSON.stringify(options) !== JSON.stringify([...$("class").options].map(({ value }) => value))) {
    $("class").replaceChildren(...options.map((name) => new Option(name, name)));
  }
  if ($("class").value !== chosen) $("class").value = chosen;
  $("grid-undo").disabled = !screen.canUndo;
  if (view === "classes") gallery.showCounts(chosen, (name) => openView(view, name));
  if (queue && (queue.modelVersion !== state.modelVersion || queue.isShort)) {
    queue.modelVersion = state.modelVersion;
    queue.refill();
  }
  screen.render();
}

function showPart(part) {
  for (const id of ["screen", "gallery", "empty", "new-audit", "model"]) $(id).hidden = id !== part;
}

function enter(part, reason) {
  showPart(part);
  for (const tab of $("tabs").children) tab.ariaCurrent = tab.dataset.view === view;
  $("toolbar").hidden = !(PURPOSES[view] && (part === "screen" || part === "gallery"));
  $("purpose").textContent = PURPOSES[view] ?? "";
  $("class-choice").hidden = view !== "grid" && view !== "find";
  $("class-choice").firstChild.textContent = view === "grid" ? "Guessed to be" : "Find more of";
  $("grid-undo").hidden = part !== "gallery";
  $("counts").hidden = view !== "classes";
  $("tiles").className = view === "grid" ? "all-in-view" : "";
  $("empty").firstChild.textContent = "Not yet";
  $("empty").lastChild.textContent = reason;
  gallery.close();
  gallery.oddOnes = gallery.oddOnes.filter((item) => item.answer === null);
  [queue, screen.items] = [null, []];
  if (part === "screen") {
    queue = new Queue(screen, server, view, chosen || "", view === "label" ? [...gallery.oddOnes] : []);
  } else if (part === "gallery" && view === "grid") {
    gallery.showGuesses(chosen);
  } else if (part === "gallery") {
    const wasOpen = document.activeElement === document.body || $("screen").contains(document.activeElement);
    gallery.showLabels(chosen, (item) => {
      screen.items = [item];
      showPart("screen");
      screen.go(0);
      $("screen").focus();
      $("purpose").textContent = "Choose its class. Enter keeps the one that it has, and Esc goes back.";
    }).then(() => wasOpen && $("tiles").firstChild.focus());
  }
}

function renderStatus() {
  const { state, problem, unsaved } = server;
  const atRisk = unsaved.length ? `${counted(unsaved.length, "label")} not saved. Keep this tab open: it tries again, also if you restart the server on this port.` : "";
  const stopped = state?.modelError && `The model has stopped learning, so the images may be random ones: ${state.modelError}`;
  warn(problem ? `Can't save to ${settings.file}. ${problem.replace(/(?<![.?])$/, ".")} ${atRisk}` : stopped);
  if (!state) return;
  const labels = counted(state.classes.reduce((sum, [, count]) => sum + count, 0), "label");
  const saving = unsaved.length ? ` · ${unsaved.length} ${problem ? "not saved" : "saving…"}` : "";
  const audit = view === "audit" && state.nAudit ? `${state.nAudited} of ${state.nAudit} audited · ` : "";
  setText($("status"), `${audit}${labels} saved${saving}`);
  $("status").title = `${settings.file}, of ${counted(state.nImages, "image")}`;
  $("reading").hidden = state.progress === null || Boolean(state.modelError);
  $("reading").firstElementChild.value = state.progress;
  $("reading").lastElementChild.textContent = `Reading ${counted(state.nImages, "image")}: ${Math.floor(100 * state.progress)}%. Until then, they come in random order.`;
  setText($("tabs").querySelector("[data-view=review]"), `Review${state.nConflicts ? ` (${state.nConflicts})` : ""}`);
  $("report").hidden = !state.nAudited;
  $("audit-status").textContent = state.nAudited
    ? `It goes by the ${counted(state.nAudited, "audited image")}.` : "It needs an audit. Label one under Audit.";
}

// A button stays off until its work is done.
async function busy(button, work) {
  button.disabled = true;
  await work().catch((error) => notify(error.message));
  button.disabled = false;
}

for (const tab of $("tabs").children) {
  tab.onclick = () => {
    openView(tab.dataset.view);
    $("screen").focus(); // If it is shown, Enter and Space now go to it.
  };
}
for (const button of $("model").querySelectorAll("button")) {
  const { kind } = button.dataset;
  button.onclick = () => busy(button, async () => {
    notify(`Making model.${kind}…`);
    download(await (await Server.fetch(Server.url("model", { kind }))).blob(), `model.${kind}`);
    notify("");
  });
}
$("new-audit").onsubmit = (event) => {
  event.preventDefault();
  busy(event.submitter, () => Server.ask("audit", { size: $("audit-size").valueAsNumber }).then(() => server.sync()));
};
// Once a class is chosen by pointer, the keys go back to labelling.
$("class").onpointerdown = $("class").onkeydown = (event) => (isByPointer = event.type === "pointerdown");
$("class").onchange = () => {
  if (isByPointer) $("class").blur();
  openView(view, $("class").value);
};
$("screen").addEventListener("keydown", ({ key, target }) => {
  if (view === "classes" && key === "Escape" && target === $("screen")) openView(view);
});
$("grid-undo").onclick = () => screen.undo();
$("report").href = Server.url("report");
setUpRenaming(screen);
screen.render();
server.sync();
setInterval(() => server.sync(), 1000);
