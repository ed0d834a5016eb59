// The API page. Its examples use words of the default model, so that they work as they stand.
import { askForKey, exampleWords, forgetKey, get, root, storedKey, storeKey } from "./api.js";

async function addExamples({ paths }) {
  const [{ model }, [a, b, c]] = [await get("words", { limit: 1 }), await exampleWords()];
  const [name, version] = model.split("@");
  const words = [a, b, c];
  const bodies = {
    "/vectors": { words },
    "/neighbors": { words, k: 3 },
    "/analogy": { a, b, c },
    "/recommend": { items: [a, b] },
    "/similarity": { a, b },
    "/odd-one-out": { words },
    "/fields": { words },
    "/v1/embeddings": { input: words.join(" ") },
    "/evaluate": { pairs: [[a, b, 9], [a, c, 2], [b, c, 3]] },
    "/models/{name}/aliases/{alias}": { version: Number(version) },
  };
  const parameters = { word: a, a, b, name, ref: model, old: model, new: model, alias: "example" };
  for (const [path, operations] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(operations)) {
      const body = operation.requestBody?.content["application/json"];
      if (body && bodies[path]) body.example = bodies[path];
      // Nothing that deletes or replaces is aimed at the real model.
      const isHarmless = method === "get" ? !path.startsWith("/corpora") : method === "put" && bodies[path];
      for (const parameter of isHarmless ? (operation.parameters ?? []) : []) {
        if (parameter.required) parameter.example = parameters[parameter.name];
      }
    }
  }
}

const spec = { ...(await get("openapi.json")), servers: [{ url: root }] };

/** Swagger UI sends the key that it is given here, and offers Logout for it. */
const useStoredKey = () => storedKey() && page.preauthorizeApiKey("key", storedKey());

/** A plugin, by which Authorize and Logout also change the key that the explorer shares. */
function shareKey() {
  const after = (effect) => (action) => (payload) => {
    effect(payload);
    return action(payload);
  };
  const wrapActions = { authorize: after(({ key }) => storeKey(key?.value ?? "")), logout: after(forgetKey) };
  return { statePlugins: { auth: { wrapActions } } };
}

/** The refusal is shown, and the next try has the new key. */
function noticeRefusal(response) {
  if (response.status === 401 || (response.status === 403 && storedKey())) askForKey(response.status).then(useStoredKey);
  return response;
}

const page = SwaggerUIBundle({
  spec,
  dom_id: "#docs",
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
  plugins: [shareKey],
  onComplete: useStoredKey,
  responseInterceptor: noticeRefusal,
});
addExamples(spec)
  .then(() => page.specActions.updateSpec(JSON.stringify(spec)))
  .catch(() => {}) // there may be no model yet, or no key
  .then(useStoredKey);
