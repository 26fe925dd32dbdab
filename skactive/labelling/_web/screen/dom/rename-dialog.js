/** @import { Screen } from "#web/screen/dom/screen.js" */
import { find, findAs, optionsFor } from "#web/screen/dom/elements.js";
import { speak } from "#web/screen/dom/messages.js";
import { planRenaming } from "#web/screen/renaming.js";
import { messageOf, tidy } from "#web/screen/text.js";

/**
 * The dialog that renames or merges a class, as edits that one Undo takes back.
 * @param {Screen} screen
 */
export function setUpRenaming(screen) {
  const dialog = findAs("#renaming", HTMLDialogElement);
  const oldName = findAs("#old-name", HTMLSelectElement);
  const newName = findAs("#new-name", HTMLInputElement);
  const problem = find("#renaming-error");

  function open() {
    const names = [...screen.store.classes().keys()];
    oldName.replaceChildren(...optionsFor(names));
    oldName.selectedIndex = names.length - 1; // A slip is most often the latest class.
    find("#class-names").replaceChildren(...optionsFor(names));
    newName.value = "";
    problem.textContent = "";
    dialog.showModal();
  }

  async function rename() {
    const old = oldName.value;
    const { name, edits } = await planRenaming(screen.store, old, tidy(newName.value));
    screen.keys.pass(old, name);
    screen.commit(edits);
    speak(`${old} is now ${name}.`);
  }

  find("#rename").onclick = open;
  find("#renaming-cancel").onclick = () => dialog.close();
  dialog.onclose = () => find("#rename").blur();
  dialog.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await rename();
      dialog.close();
    } catch (error) {
      problem.textContent = messageOf(error);
    }
  };
}
