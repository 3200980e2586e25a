// How far each exercise has come. A check counts for the text that it checked, and no other.

import { find } from "./projects.js";
import { store, stored } from "./storage.js";

const saved = (name) => stored(`progress:${name}`) ?? { hints: 0 };

export function progressOf(name) {
  const { hints, check } = saved(name);
  const isCurrent = Boolean(check) && check.text === find("exercise", name).files[0].text;
  return { hints, check, isCurrent, isSolved: isCurrent && check.solved };
}

export function recordProgress(name, news) {
  store(`progress:${name}`, { ...saved(name), ...news });
}
