// Search: every word must occur in a call's title, and a number also means that step.

const MAX_RESULTS = 60;

function matchingSteps(query, level) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const verdicts = new Map(); // by title, since most of them repeat
  const shown = [];
  const finer = [];
  for (let step = 1; step <= data.stepCount && words.length; step++) {
    const title = numberOf(step, "title");
    if (!verdicts.has(title)) {
      const text = plainText(data.pool[title]).toLowerCase();
      verdicts.set(title, words.every((word) => text.includes(word)));
    }
    if (verdicts.get(title) && isInFocus(step)) (numberOf(step, "level") <= level ? shown : finer).push(step);
  }
  const number = Number(query.trim().replaceAll(",", ""));
  return [...new Set([...(isInFocus(number) ? [number] : []), ...shown, ...finer])];
}

const isInFocus = (step) => numberOf(step, "level") < data.details.length;

function setUpSearch(currentLevel, goToStep) {
  const [input, list] = [byId("search"), byId("results")];
  let steps = [];
  let chosen = 0;

  function open() {
    const all = matchingSteps(input.value, currentLevel());
    steps = all.slice(0, MAX_RESULTS);
    const rest = all.length ? more(all.length - steps.length, "li") : [element("li", "more", "No call matches.")];
    list.replaceChildren(...steps.map(option), ...rest);
    setOpen(Boolean(input.value.trim()));
    choose(0);
  }
  function option(step, index) {
    const item = element("li", "", span("number", step), span("name", ...spans(valueOf(step, "title"))));
    const level = numberOf(step, "level");
    if (level > currentLevel()) item.append(span("tag", data.details[level]));
    item.id = `result-${index}`;
    item.setAttribute("role", "option");
    item.onclick = () => pick(index);
    return item;
  }
  function setOpen(isOpen) {
    list.hidden = !isOpen;
    input.setAttribute("aria-expanded", isOpen);
  }
  function choose(index) {
    chosen = steps.length && (index + steps.length) % steps.length;
    steps.forEach((_, other) => list.children[other].setAttribute("aria-selected", other === chosen));
    input.setAttribute("aria-activedescendant", steps.length ? `result-${chosen}` : "");
    reveal(list, list.children[chosen]);
  }
  function pick(index) {
    if (!steps.length) return;
    input.blur();
    goToStep(steps[index], false);
  }

  input.oninput = open;
  input.onfocus = () => {
    input.select();
    open();
  };
  input.onblur = () => setOpen(false);
  list.onmousedown = (event) => event.preventDefault(); // or the list would close before the click arrives
  input.onkeydown = (event) => {
    const action = {
      ArrowDown: () => choose(chosen + 1),
      ArrowUp: () => choose(chosen - 1),
      Enter: () => pick(chosen),
      Escape: () => input.blur(),
    }[event.key];
    if (action && !event.isComposing) {
      event.preventDefault();
      action();
    }
  };
}
