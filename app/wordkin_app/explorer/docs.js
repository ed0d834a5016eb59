// The API page. Its examples use words of the default model, so that they work as they stand.
import { exampleWords, get } from "./api.js";
import { askForKey, authorization, root, wantsKey } from "./key.js";

async function addExamples({ paths }) {
  const { model } = await get("words", { limit: 1 });
  const [a, b, c] = await exampleWords();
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
    "/evaluate": {
      pairs: [
        [a, b, 9],
        [a, c, 2],
        [b, c, 3],
      ],
    },
    "/models/{name}/aliases/{alias}": { version: Number(version) },
  };
  const parameters = { word: a, a, b, name, ref: model, old: model, new: model, alias: "example" };
  for (const [path, operations] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(operations)) {
      const body = operation.requestBody?.content["application/json"];
      if (body && bodies[path]) body.example = bodies[path];
      // Nothing that deletes or replaces is aimed at the real model.
      const isHarmless =
        method === "get" ? !path.startsWith("/corpora") : method === "put" && bodies[path];
      for (const parameter of isHarmless ? (operation.parameters ?? []) : []) {
        if (parameter.required) parameter.example = parameters[parameter.name];
      }
    }
  }
}

const spec = { ...(await get("openapi.json")), servers: [{ url: root }] };

/**
 * A plugin. Swagger UI would keep a key of its own, so its buttons give way to the explorer's
 * dialog.
 */
function sharedKey({ React }) {
  const button = { className: "btn authorize", onClick: () => askForKey() };
  return {
    components: {
      authorizeBtn: () =>
        React.createElement(
          "div",
          { className: "auth-wrapper" },
          React.createElement("button", button, "Key"),
        ),
      authorizeOperationBtn: () => null,
    },
  };
}

function addKey(request) {
  if (request.url.startsWith(`${root}/`)) Object.assign(request.headers, authorization());
  return request;
}

/** The refusal is shown, and the next try has the new key. */
function noticeRefusal(response) {
  if (wantsKey(response.status)) askForKey(response.status);
  return response;
}

const page = SwaggerUIBundle({
  spec,
  dom_id: "#docs",
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
  plugins: [sharedKey],
  requestInterceptor: addKey,
  responseInterceptor: noticeRefusal,
});
addExamples(spec)
  .then(() => page.specActions.updateSpec(JSON.stringify(spec)))
  .catch(() => {}); // there may be no model yet, or no key
