// The dialog that renames or merges a class, as edits that one Undo takes back.
function setUpRenaming(screen) {
  const names = () => [...screen.store.classes().keys()];
  const options = () => names().map((name) => new Option(name, name));

  async function rename(old, typed) {
    const others = names().filter((name) => name !== old);
    const name = knownAs(typed, others) ?? typed;
    if (!name || name === old) throw new Error("Give it a new name.");
    if (settings.areFixed && !others.includes(name)) {
      throw new Error(`“${name}” is not one of the classes given with --classes.`);
    }
    const items = await screen.store.itemsOf(old);
    if (!items.length) throw new Error(`Nothing is labelled “${old}”.`);
    screen.picker.passKey(old, name);
    screen.commit(items.map((item) => ({ item, was: old, answer: name })));
    speak(`${old} is now ${name}.`);
  }

  $("rename").onclick = () => {
    $("old-name").replaceChildren(...options());
    $("old-name").selectedIndex = names().length - 1; // A slip is most often the latest class.
    $("class-names").replaceChildren(...options());
    $("new-name").value = $("renaming-error").textContent = "";
    $("renaming").showModal();
  };
  $("renaming-cancel").onclick = () => $("renaming").close();
  $("renaming").onclose = () => $("rename").blur();
  $("renaming").onsubmit = (event) => {
    event.preventDefault();
    rename($("old-name").value, tidy($("new-name").value)).then(
      () => $("renaming").close(),
      (error) => ($("renaming-error").textContent = error.message),
    );
  };
}
