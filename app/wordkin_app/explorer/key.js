// The key's one home. The explorer and the API page keep it here, and ask for it by one dialog.
import { ask, h } from "./parts/elements.js";

/**
 * Where this server is. A proxy may put it under a path, beside others that must not get its key.
 */
export const root = new URL(".", location.href).href.slice(0, -1);
const HOME = `key of ${root}`;

export const storedKey = () => sessionStorage.getItem(HOME);
export const authorization = (key = storedKey()) => (key ? { Authorization: `Bearer ${key}` } : {});

/** Whether another key might be let in where this status was the answer. */
export const wantsKey = (status) => status === 401 || (status === 403 && Boolean(storedKey()));

let asking = null;

/**
 * Gives whether the key changed. `status` is that of the refusal that led here, if one did.
 * Requests that are refused together share one dialog.
 */
export function askForKey(status) {
  const before = storedKey();
  asking ??= showDialog(status).then(() => {
    asking = null;
    return storedKey() !== before;
  });
  return asking;
}

function showDialog(status) {
  const needsAdmin = status === 403;
  const input = h("input", {
    type: "password",
    autocomplete: "off",
    required: true,
    pattern: "[ -~]+",
  });
  const hasKey = Boolean(storedKey());
  const refusal = needsAdmin
    ? "That key is read-only, and this needs the admin key."
    : "That key was refused.";

  /** A key is kept only once the server has taken it, so a mistyped one costs nothing. */
  async function tryKey() {
    const key = input.value.trim();
    const response = await fetch("corpora", { headers: authorization(key) }).catch(() => null);
    if (!response) return "The server can't be reached.";
    if (response.status === 401) return "That key was refused.";
    if (response.status === 403 && needsAdmin) return refusal;
    sessionStorage.setItem(HOME, key);
    return null;
  }

  function forget({ target }) {
    sessionStorage.removeItem(HOME);
    target.closest("dialog").close();
  }

  return ask({
    title: status ? "This server needs a key" : "The server's key",
    action: "Use key",
    content: [
      h(
        "p",
        {},
        "On the server, ",
        h("code", {}, "wordkin key"),
        " shows it. It is kept until this tab closes.",
      ),
      !status && hasKey && h("p", {}, "This tab has a key."),
      h("label", {}, "Key", input),
    ],
    fault: status && hasKey ? refusal : "",
    check: tryKey,
    more: hasKey && h("button", { type: "button", onclick: forget }, "Forget the key"),
  });
}
