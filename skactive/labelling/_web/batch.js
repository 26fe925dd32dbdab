// A batch in a file of its own: the answers are kept in the browser, and saved as a download.
const items = settings.items.map((item) => ({ ...item, answer: null }));
let added = []; // In the order in which they were first given, which is that of their keys.

const screen = new Screen({
  classes: () => new Map([...settings.classes, ...added].map((name) => [name, null])),
  caption: (item, position) => `${position + 1} of ${items.length}: ${item.path}`,
  strip: () => items,
  end: () => ({
    title: "All done",
    text: `Save the labels, and give ${settings.name}.csv to the next command as ${
      { review: "--corrections", audit: "--audit" }[settings.purpose] ?? "--labels"}.`,
    action: { name: "Download the labels", run: saveCsv },
  }),
  save() {
    const labels = items.map((item) => item.answer).filter(isLabel);
    added = [...new Set([...added, ...labels])]
      .filter((name) => labels.includes(name) && !settings.classes.includes(name));
    if (!storage.set(settings.key, { answers: items.map((item) => item.answer), added })) {
      warn("This browser is not keeping your labels. Save the CSV before you reload or close the page.");
    }
    notify("");
    renderStatus();
  },
  itemsOf(name) {
    if (!settings.areFixed && settings.classes.includes(name)) {
      throw new Error(`“${name}” is in earlier label files. Rename it with --rename in the next command.`);
    }
    return items.filter((item) => item.answer === name);
  },
});

function restore() {
  const kept = storage.get(settings.key);
  kept?.answers.forEach((answer, at) => (items[at].answer = answer));
  added = kept?.added ?? [];
  const open = items.findIndex((item) => item.answer === null);
  screen.go(open < 0 ? items.length : open);
  renderStatus();
}

function renderStatus() {
  const labelled = items.filter((item) => isLabel(item.answer)).length;
  const left = items.filter((item) => item.answer === null).length;
  $("progress").value = 1 - left / items.length;
  $("status").textContent = `${labelled} labelled, ${items.length - labelled - left} skipped, ${left} left.`;
}

// As `protect` in _csv.py: a spreadsheet must not run a name as a formula.
function csvCell(text) {
  const safe = /^(?!-[0-9]+(\.[0-9]+)?$)'*[=+\-@]/.test(text) ? `'${text}` : text;
  return /[",;|]|^ /.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function saveCsv() {
  const extras = Object.keys(items[0].extras);
  // The next round orders its classes as the file first names them, so each keeps its key.
  const firsts = added.map((name) => items.find((item) => item.answer === name));
  const rows = [...new Set([...firsts, ...items])].map(({ path, answer, extras: values }) =>
    [path, answer || "", answer === SKIPPED ? "yes" : "", ...extras.map((name) => values[name])]);
  const text = [["path", "label", "skipped", ...extras], ...rows]
    .map((row) => `${row.map(csvCell).join(",")}\r\n`).join("");
  const mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : ""; // Excel needs it to read accents.
  download(new Blob([mark, text], { type: "text/csv" }), `${settings.name}.csv`);
  // A page is never told whether its download was kept.
  notify(`Your browser was asked to download ${settings.name}.csv. Check that it is there before you go on.`);
}

screen.items = items;
setUpRenaming(screen);
$("save").onclick = saveCsv;
// Follow a second tab on the same batch, or each would write over the other's labels.
addEventListener("storage", (event) => event.key === `skactive:${settings.key}` && restore());
restore();
