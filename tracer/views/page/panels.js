// The headline, the registries, the module tree and the findings at a stop.

const MAX_ENTRIES = 12;
const MAX_SIBLINGS = 24;
const OPEN_TREE_UP_TO = 40; // modules; a larger tree opens only on the way to the current one

function showHeadline(stop) {
  byId("verb").textContent = stop.returning ? "return" : "enter";
  byId("verb").className = byId("verb").textContent;
  byId("title").replaceChildren(...spans(valueOf(stop.step, "title")));
  byId("remark").replaceChildren(...spans(valueOf(stop.step, stop.returning ? "outcome" : "purpose")));
  const chips = valueOf(stop.step, "arguments").map(([name, value]) =>
    span("argument", span("quiet", name && `${name}=`), value),
  );
  byId("arguments").replaceChildren(...chips);
  byId("arguments").title = chips.map((chip) => chip.textContent).join(", ");
  byId("position").replaceChildren(
    element("b", "", `step ${grouped(stop.step)}`),
    span("quiet", ` of ${grouped(data.stepCount)}`),
    span("quiet", valueOf(stop.step, "round") && ` · ${valueOf(stop.step, "round")}`),
  );
}

// What a module's registries hold at a stop. `sign` is that of Entry.sign.
function entriesAt(module, { moment, since }) {
  const entries = [];
  for (const [registry, name, value, start, end, removed, found, child] of data.modules[module].entries) {
    const isThere = start <= moment && moment < end;
    if (isThere || (removed && start <= since && since < end && end <= moment)) {
      const sign = !isThere ? "-" : start > since && !found ? "+" : "";
      entries.push({ registry: data.pool[registry], name: data.pool[name], value: data.pool[value], sign, child });
    }
  }
  return entries;
}

// At most `size` items around one of them, and how many that leaves out on each side.
function around(items, index, size) {
  const start = Math.max(0, Math.min(index - (size >> 1), items.length - size));
  return [start, items.slice(start, start + size), Math.max(0, items.length - start - size)];
}

const more = (count, tag = "span") => (count ? [element(tag, "more", `⋯ ${grouped(count)} more`)] : []);

function showRegistries(stop) {
  const cards = valueOf(stop.step, "modules").map((module) => {
    const { name, type } = data.modules[module];
    const entries = entriesAt(module, stop);
    const rows = data.registries.flatMap((registry) => registryRow(registry, entries));
    const content = entries.length ? rows : [element("p", "nothing", "No registries yet: Module.__init__ makes them.")];
    return element("div", "card", element("h3", "", span("module", name), " ", span("quiet", type)), ...content);
  });
  const body = panelBody("registries");
  body.replaceChildren(...(cards.length ? cards : [element("p", "nothing", "This call belongs to no module.")]));
  body.scrollTop = 0;
  reveal(body, body.querySelector(".card:first-child .entry.new"));
}

function registryRow(registry, all) {
  let entries = all.filter((entry) => entry.registry === registry);
  if (!entries.length && !data.alwaysShown.includes(registry)) return [];
  let [before, after] = [0, 0];
  const opened = entries;
  if (registry === "__dict__") {
    // A layer's settings would crowd out its registries, so they show only as they arrive.
    const news = entries.filter((entry) => entry.sign);
    entries = news.length === 1 ? news : entries.filter((entry) => entry.name === "training");
    after = opened.length - entries.length;
  } else {
    const newest = entries.findLastIndex((entry) => entry.sign);
    [before, entries, after] = around(entries, newest, MAX_ENTRIES);
  }
  const chips = span("entries", ...more(before), ...entries.map(entryChip));
  if (after) {
    const button = element("button", "more", `⋯ ${grouped(after)} more`);
    button.onclick = () => chips.replaceChildren(...opened.map(entryChip));
    chips.append(button);
  }
  if (!opened.length) chips.append(span("quiet", "{}"));
  const row = element("div", "registry-row", span("registry", registry), chips);
  row.dataset.registry = registry;
  return [row];
}

function entryChip({ name, value, sign }) {
  const state = { "+": "new", "-": "gone", "": "" }[sign];
  return span(`entry ${state}`, element("b", "", sign + name), " ", span("value", value));
}

function showTree(stop) {
  const nodes = new Map();
  data.modules.forEach((info, module) => {
    const entries = info.isReplica ? [] : entriesAt(module, stop).filter((entry) => entry.sign !== "-");
    const children = entries.filter((entry) => entry.registry === "_modules" && entry.child >= 0);
    const mode = entries.find((entry) => entry.registry === "__dict__" && entry.name === "training");
    const isGone = info.goneFrom && stop.moment >= info.goneFrom;
    if ((mode || children.length) && !isGone) nodes.set(module, { children, isEval: mode?.value === "False" });
  });
  const parents = new Map();
  for (const [module, { children }] of nodes) {
    for (const { child } of children) if (!parents.has(child)) parents.set(child, module);
  }
  const inView = valueOf(stop.step, "modules");
  const onTheWay = new Set();
  for (let module of inView) {
    for (; module !== undefined && !onTheWay.has(module); module = parents.get(module)) onTheWay.add(module);
  }

  const placed = new Set();
  function item({ name, child: module, sign }, depth) {
    const info = data.modules[module];
    const { children = [], isEval } = nodes.get(module) ?? {};
    const row = element("div", "node", span("module", sign + name), " ", span("quiet", info.type));
    row.classList.toggle("current", module === inView[0]);
    row.classList.toggle("new", sign === "+");
    if (isEval) row.append(" ", span("tag", "eval"));
    if (!depth && (info.isHeld || !info.isRoot)) {
      row.classList.add("loose");
      row.append(" ", span("tag", info.isHeld ? "not registered" : "not yet assigned"));
    }
    if (placed.has(module)) return element("li", "", row, span("more", "shared, see above"));
    placed.add(module);
    const isOpen = nodes.size <= OPEN_TREE_UP_TO || onTheWay.has(module) || !depth;
    if (children.length && isOpen && depth < 64) return element("li", "", row, list(children, depth + 1));
    if (children.length) row.append(" ", span("more", `⋯ ${grouped(children.length)}`));
    return element("li", "", row);
  }
  function list(entries, depth) {
    const centre = entries.findLastIndex(({ child, sign }) => onTheWay.has(child) || sign);
    const [before, shown, after] = around(entries, centre, MAX_SIBLINGS);
    const items = shown.map((entry) => item(entry, depth));
    return element("ul", "", ...more(before, "li"), ...items, ...more(after, "li"));
  }

  const isRoot = (module) => !parents.has(module) || (data.modules[module].isRoot && isInCycle(module));
  function isInCycle(module) {
    let above = parents.get(module);
    for (let hops = nodes.size; hops && above !== undefined && above !== module; hops--) above = parents.get(above);
    return above === module;
  }
  const roots = [...nodes.keys()].filter(isRoot).map((child) => ({ name: data.modules[child].name, child, sign: "" }));
  const body = panelBody("tree");
  body.replaceChildren(roots.length ? list(roots, 0) : element("p", "nothing", "No module yet."));
  reveal(body, body.querySelector(".current"));
}

function showNotices(notices) {
  const cards = notices.map(({ severity, title, message, place, why, fix, lesson }) => {
    const heading = element("h3", "", span("severity", severity), " ", title, " ", span("quiet", place));
    const card = element("div", `notice is-${severity}`, heading, element("p", "", message));
    if (why) card.append(element("p", "quiet", why));
    if (fix) card.append(element("p", "", element("b", "", "Fix: "), fix, span("quiet", ` (Lesson ${lesson})`)));
    return card;
  });
  byId("notices").replaceChildren(...cards);
  byId("notices").hidden = !cards.length;
}
