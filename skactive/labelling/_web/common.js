const $ = (id) => document.getElementById(id);
const settings = JSON.parse($("batch").textContent);

// An answer is a class's name, SKIPPED, or null while there is none.
const SKIPPED = false;
const isLabel = (answer) => typeof answer === "string";
const counted = (n, word) => `${n.toLocaleString("en")} ${word}${n === 1 ? "" : "s"}`;

// Children that are strings become text, never markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// A screen reader repeats an alert whose text is set again.
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// The second click of a double click would land on the next image, unseen.
const onSingleClick = (action) => (event) => void (event.detail < 2 && action());

function speak(text) {
  $("spoken").textContent = text;
}

function warn(text) {
  $("warning").hidden = !text;
  setText($("warning"), text ?? "");
}

function notify(text) {
  $("notice").hidden = !text;
  $("notice").firstChild.textContent = text;
}

function download(blob, name) {
  element("a", { href: URL.createObjectURL(blob), download: name }).click();
}

// A browser may forbid storage, or have no room in it.
const storage = {
  get(key) {
    try {
      return JSON.parse(localStorage.getItem(`skactive:${key}`));
    } catch {
      return null;
    }
  },
  set(key, value) {
    try {
      localStorage.setItem(`skactive:${key}`, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  },
};

// As `tidy` in _records.py.
const tidy = (text) =>
  text.normalize("NFC").replace(/[\u200b\ufeff]/g, "").replace(/[\s\p{Cc}]+/gu, " ").trim();

// "Cat" typed beside "cat" means the class that is there.
function knownAs(typed, names) {
  const gist = (name) => name.normalize("NFKC").toLowerCase().replace(/[.,;]+$/, "");
  return names.includes(typed) ? typed : names.find((name) => gist(name) === gist(typed));
}

$("notice").lastChild.onclick = () => notify("");
// A clicked button gives up the focus, or Enter would press it again.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
