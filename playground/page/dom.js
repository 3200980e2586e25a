// Text from a program or a link is only ever set as text, never as markup.

export const byId = (id) => document.getElementById(id);

// What scripts/make_playground.py wrote into the page: the parts to download, examples, exercises and lessons.
export const built = JSON.parse(byId("built").textContent);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function download(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function fromBase64(text) {
  const characters = atob(text);
  return new Uint8Array(characters.length).map((_, place) => characters.charCodeAt(place));
}

export function toBase64(bytes) {
  const STEP = 8192; // a call takes only so many arguments
  let characters = "";
  for (let place = 0; place < bytes.length; place += STEP) {
    characters += String.fromCharCode.apply(null, bytes.subarray(place, place + STEP));
  }
  return btoa(characters);
}

export function piped(content, transform) {
  return new Response(new Blob([content]).stream().pipeThrough(transform));
}

// Each tab is {key, content, disabled}. Arrow keys move between them.
export function showTabs(list, tabs, selected, choose) {
  const hadFocus = list.contains(document.activeElement);
  const usable = tabs.filter((tab) => !tab.disabled).map((tab) => tab.key);
  // The buttons stay: one that is replaced between the press and the release would lose its click.
  while (list.children.length > tabs.length) list.lastChild.remove();
  while (list.children.length < tabs.length) list.append(element("button"));
  tabs.forEach(({ key, content, disabled = false }, place) => {
    const button = list.children[place];
    Object.assign(button, { disabled, tabIndex: key === selected ? 0 : -1, onclick: () => choose(key) });
    button.setAttribute("role", "tab");
    button.setAttribute("aria-selected", key === selected);
    button.replaceChildren(...content);
  });
  list.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) choose(usable.at((usable.indexOf(selected) + step) % usable.length));
  };
  const current = list.querySelector("[aria-selected=true]");
  if (hadFocus) current?.focus();
  if (current) list.scrollLeft = current.offsetLeft + current.offsetWidth / 2 - list.clientWidth / 2;
}

export function notify(text, action) {
  byId("notice").hidden = !text;
  byId("notice").firstChild.textContent = text;
  Object.assign(byId("notice-action"), { hidden: !action, textContent: action?.text, onclick: action?.act });
}

export function setStatus(text) {
  byId("status").textContent = text;
}
