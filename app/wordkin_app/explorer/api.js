// The public API, and the key that it may ask for.

export class Problem extends Error {
  constructor(document) {
    super(document.detail);
    this.document = document;
  }
}

const storedKey = () => sessionStorage.getItem("key");

let asking = null;

function askForKey() {
  const dialog = document.querySelector("dialog");
  asking ??= new Promise((resolve) => {
    document.querySelector("#key-refused").hidden = !storedKey();
    dialog.returnValue = "";
    dialog.onclose = () => {
      const form = dialog.querySelector("form");
      if (dialog.returnValue) sessionStorage.setItem("key", form.elements.key.value.trim());
      form.reset();
      asking = null;
      resolve(Boolean(dialog.returnValue));
    };
    dialog.showModal();
  });
  return asking;
}

export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export async function request(method, path, body) {
  const key = storedKey();
  const response = await fetch(path, {
    method,
    headers: key ? { Authorization: `Bearer ${key}` } : {},
    body: body === undefined || body instanceof Blob ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server can't be reached.");
  });
  if (response.ok) return response;
  const needsKey = response.status === 401 || (response.status === 403 && key);
  if (needsKey && (key !== storedKey() || (await askForKey()))) return request(method, path, body);
  throw new Problem(await response.json().catch(() => ({ detail: `The server answered ${response.status}.` })));
}

export async function send(method, path, body) {
  const response = await request(method, path, body);
  return response.status === 204 ? null : response.json();
}

export const get = (path, values = {}) => send("GET", path + query(values));
export const segment = encodeURIComponent;
