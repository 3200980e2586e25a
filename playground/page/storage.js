// The browser's storage, which may be full or forbidden. What it refuses is held until the tab closes.

const PREFIX = "minitorch-playground 1 ";
const unsaved = new Map();

export function stored(key) {
  if (unsaved.has(key)) return structuredClone(unsaved.get(key));
  try {
    return JSON.parse(localStorage.getItem(PREFIX + key));
  } catch {
    return null;
  }
}

// Whether it will outlive the tab. Null removes it.
export function store(key, value) {
  try {
    if (value === null) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, JSON.stringify(value));
    unsaved.delete(key);
    return true;
  } catch {
    unsaved.set(key, structuredClone(value));
    return false;
  }
}

export function storedKeys() {
  const keys = [...unsaved.keys()];
  try {
    const ours = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
    keys.push(...ours.map((key) => key.slice(PREFIX.length)));
  } catch {
    // Then nothing was ever stored.
  }
  return [...new Set(keys)].sort();
}

export function onChangeInOtherTab(react) {
  addEventListener("storage", ({ key }) => {
    if (key?.startsWith(PREFIX)) react(key.slice(PREFIX.length));
  });
}
