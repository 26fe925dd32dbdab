// The notebook's end of `annotate`. The page lives in a frame, where the notebook's own keys and
// styles can't reach it, and this passes its requests to the kernel.

/**
 * @typedef {object} Model What anywidget gives of the kernel's widget.
 * @property {(name: string) => string} get
 * @property {(message: object) => void} send
 * @property {(event: string, listener: Listener) => void} on
 * @property {(event: string, listener: Listener) => void} off
 */
/** @typedef {(reply: object, buffers: DataView[]) => void} Listener */

const STYLE = "width: 100%; height: 620px; border: 1px solid #8884; border-radius: 8px";

/** @param {{ model: Model, el: HTMLElement }} view */
function render({ model, el }) {
  const frame = document.createElement("iframe");
  frame.title = "Labelling";
  frame.style.cssText = STYLE;
  frame.srcdoc = model.get("page");

  /** @param {MessageEvent} event */
  const toKernel = ({ source, data }) => {
    if (source === frame.contentWindow) model.send(data);
  };
  /** @type {Listener} */
  const toPage = (reply, [body]) => frame.contentWindow?.postMessage({ ...reply, body }, "*");
  const followTheme = () => frame.style.setProperty("color-scheme", isDark() ? "dark" : "light");
  const themes = new MutationObserver(followTheme);

  followTheme();
  themes.observe(document.body, { attributes: true });
  addEventListener("message", toKernel);
  model.on("msg:custom", toPage);
  el.append(frame);
  return () => {
    themes.disconnect();
    removeEventListener("message", toKernel);
    model.off("msg:custom", toPage);
  };
}

/** As JupyterLab and VS Code each mark it. */
function isDark() {
  const { dataset, classList } = document.body;
  return dataset.jpThemeLight === "false" || classList.contains("vscode-dark");
}

export default { render };
