// The warning about work that the browser has refused to save. It stays until the work is saved or removed.

import { byId } from "./dom.js";
import { label, shortList } from "./labels.js";
import { namesStoredUnder } from "./projects.js";
import { refusedKeys, retryRefused, storage, unsavedKeys } from "./storage.js";

export function showUnsaved() {
  const names = namesStoredUnder(refusedKeys());
  byId("unsaved").hidden = !names.length;
  byId("unsaved").firstChild.textContent = label("notSaved", shortList(names));
}

export function setUpUnsaved() {
  storage.addEventListener("written", showUnsaved);
  storage.addEventListener("other tab", showUnsaved);
  byId("save-again").onclick = retryRefused;
  addEventListener("beforeunload", (event) => namesStoredUnder(unsavedKeys()).length && event.preventDefault());
}
