/** @import { Kept, Settings } from "#web/batch/batch.js" */
import { Batch } from "#web/batch/batch.js";
import { toCsv } from "#web/batch/csv.js";
import { isOpen } from "#web/screen/answers.js";
import { download, find, findAs } from "#web/screen/dom/elements.js";
import { notify, warn } from "#web/screen/dom/messages.js";
import { Screen } from "#web/screen/dom/screen.js";
import { Slot } from "#web/screen/dom/storage.js";
import { counted } from "#web/screen/text.js";

const NOT_KEPT =
  "This browser is not keeping your labels. Save the CSV before you reload or close the page.";

/**
 * Run the page of a batch in a file of its own, whose labels are saved as a download.
 * @param {Settings} settings
 */
export function start(settings) {
  const file = `${settings.name}.csv`;
  /** @type {Slot<Kept>} */
  const slot = new Slot(settings.key);
  const batch = new Batch(settings, slot);
  const screen = new Screen({
    folderKey: settings.folderKey,
    areFixed: settings.areFixed,
    isMultiLabel: settings.isMultiLabel,
    classes: () => batch.classes(),
    caption: (item, position) => `${position + 1} of ${batch.items.length}: ${item.path}`,
    strip: () => batch.items,
    end: () => ({
      title: "All done",
      text: `${gapsInWords(batch)}Save the labels, and give ${file} to the next command as ${batch.flag}.`,
      action: { name: "Download the labels", run: saveCsv },
    }),
    save({ renaming }, isUndo) {
      if (renaming) {
        const { from, to } = renaming;
        screen.ticking?.ticks.follow(isUndo ? { from: to, to: from } : renaming);
      }
      if (!batch.keep()) warn(NOT_KEPT);
      renderStatus(batch);
    },
    editsToRename: (renaming) => batch.editsToRename(renaming),
  });

  function restore() {
    batch.restore();
    screen.deck.goToFirstOpen();
    screen.render();
    screen.announce();
    renderStatus(batch);
  }

  /** Show again the images that were answered before a class was added. */
  function goBack() {
    const { deck } = screen;
    deck.isDue = (item) => isOpen(item) || batch.gapsIn(item).length > 0;
    screen.go(batch.items.findIndex((item) => batch.gapsIn(item).length));
  }

  function saveCsv() {
    const classes = settings.isMultiLabel ? [...batch.classes().keys()] : undefined;
    download(new Blob([toCsv(batch.inFileOrder(), classes)], { type: "text/csv" }), file);
    // A page is never told whether its download was kept.
    notify(`Your browser was asked to download ${file}. Check that it is there before you go on.`);
  }

  screen.deck.items = batch.items;
  find("#save").onclick = saveCsv;
  find("#go-back").onclick = goBack;
  // Follow a second tab on the same batch, or each would write over the other's labels.
  slot.watch(restore);
  restore();
}

/** @param {Batch} batch */
function renderStatus(batch) {
  const { labelled, skipped, left } = batch.tally();
  findAs("#progress", HTMLProgressElement).value = 1 - left / batch.items.length;
  find("#status").textContent = `${labelled} labelled, ${skipped} skipped, ${left} left.`;
  const nWithGaps = countWithGaps(batch);
  find("#go-back").hidden = !nWithGaps;
  find("#go-back").textContent = `Go back over ${counted(nWithGaps, "image")}`;
  find("#go-back").title = gapsInWords(batch);
}

/** @param {Batch} batch */
function countWithGaps(batch) {
  return batch.items.filter((item) => batch.gapsIn(item).length).length;
}

/** @param {Batch} batch */
function gapsInWords(batch) {
  const names = new Set(batch.items.flatMap((item) => batch.gapsIn(item)));
  if (!names.size) return "";
  const quoted = [...names].map((name) => `“${name}”`).join(" or ");
  const images = counted(countWithGaps(batch), "image");
  return `You answered ${images} before you added ${quoted}, which stays unknown unless you go back. `;
}
