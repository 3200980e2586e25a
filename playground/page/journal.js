// The journal: copies in localStorage of the entries that IndexedDB does not have yet. IndexedDB drops a write
// that a reload interrupts, whereas localStorage is written at once. It holds about 5 MB, and may be turned off.

const PREFIX = "minitorch-playground 2 ";
const VERSION_1_PREFIX = "minitorch-playground 1 "; // version 1 kept every value here, and nowhere else

function attempt(action, fallback) {
  try {
    return action();
  } catch {
    return fallback;
  }
}

const read = (name) => attempt(() => JSON.parse(localStorage.getItem(name)), null);

function readAll(prefix) {
  const names = attempt(() => Object.keys(localStorage), []).filter((name) => name.startsWith(prefix));
  return names.map((name) => [name.slice(prefix.length), read(name)]).filter(([, value]) => value !== null);
}

export const readJournal = () => readAll(PREFIX);

// Returns whether there was room.
export function writeJournal(key, entry) {
  return attempt(() => {
    localStorage.setItem(PREFIX + key, JSON.stringify(entry));
    return true;
  }, false);
}

// A later entry stays.
export function removeFromJournal(key, { time }) {
  if (read(PREFIX + key)?.time <= time) localStorage.removeItem(PREFIX + key);
}

export const readVersion1 = () => readAll(VERSION_1_PREFIX);

export const removeVersion1 = (key) => localStorage.removeItem(VERSION_1_PREFIX + key);
