// The module tree at a stop. A click opens a row, and leads to its layer.

const MAX_SIBLINGS = 24;
const OPEN_TREE_UP_TO = 40; // modules; a larger tree opens only on the way to the current one
const openedRows = new Set();
const unfoldedLists = new Set();

function showTree(stop, goToModule) {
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
    const row = element("button", "node", span("module", sign + name), " ", span("quiet", info.type));
    row.onclick = () => {
      openedRows.add(module);
      goToModule(module);
    };
    row.classList.toggle("current", module === inView[0]);
    row.classList.toggle("new", sign === "+");
    if (isEval) row.append(" ", span("tag", "eval"));
    if (!depth && (info.isHeld || !info.isRoot)) {
      row.classList.add("loose");
      row.append(" ", span("tag", info.isHeld ? "not registered" : "not yet assigned"));
    }
    if (placed.has(module)) return element("li", "", row, span("more", "shared, see above"));
    placed.add(module);
    const isOpen = nodes.size <= OPEN_TREE_UP_TO || onTheWay.has(module) || openedRows.has(module) || !depth;
    if (children.length && isOpen && depth < 64) return element("li", "", row, list(children, depth + 1, module));
    if (children.length) row.append(" ", span("more", `⋯ ${grouped(children.length)}`));
    return element("li", "", row);
  }
  function list(entries, depth, owner) {
    const centre = entries.findLastIndex(({ child, sign }) => onTheWay.has(child) || sign);
    const [before, shown, after] = around(entries, centre, unfoldedLists.has(owner) ? Infinity : MAX_SIBLINGS);
    const items = shown.map((entry) => item(entry, depth));
    function unfold() {
      const { scrollTop } = panelBody("tree");
      unfoldedLists.add(owner);
      showTree(stop, goToModule);
      panelBody("tree").scrollTop = scrollTop;
    }
    const rest = (count) => more(count, unfold).map((button) => element("li", "", button));
    return element("ul", "", ...rest(before), ...items, ...rest(after));
  }

  const isRoot = (module) => !parents.has(module) || (data.modules[module].isRoot && isInCycle(module));
  function isInCycle(module) {
    let above = parents.get(module);
    for (let hops = nodes.size; hops && above !== undefined && above !== module; hops--) above = parents.get(above);
    return above === module;
  }
  const roots = [...nodes.keys()].filter(isRoot).map((child) => ({ name: data.modules[child].name, child, sign: "" }));
  const body = panelBody("tree");
  body.replaceChildren(roots.length ? list(roots, 0, null) : element("p", "nothing", "No module yet."));
  reveal(body, body.querySelector(".current"));
}
