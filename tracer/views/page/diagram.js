// The sequence diagram comes ready drawn. This marks the current message, and keeps the names in sight.

const SVG = "http://www.w3.org/2000/svg";
const diagram = panelBody("diagram").querySelector("svg");
const marker = document.createElementNS(SVG, "rect");
const pinnedHeads = document.createElementNS(SVG, "svg");

function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
}

function setUpDiagram(goToStep) {
  const { width, height } = diagram.viewBox.baseVal;
  diagram.classList.add("drawing");
  setAttributes(marker, { class: "marker", rx: 6 });
  diagram.append(marker);
  diagram.onclick = ({ target }) => {
    const group = target.closest(".message, .return");
    if (group) goToStep(Number(group.dataset.step), group.matches(".return"));
  };
  panelBody("diagram").style.setProperty("--width", width);

  const heads = [...diagram.querySelectorAll(".head")].map((head) => [head, head.getBBox()]);
  if (!heads.length) return;
  const top = Math.min(...heads.map(([, box]) => box.y));
  const firstRow = heads.filter(([, box]) => box.y < top + 1);
  const band = Math.max(...firstRow.map(([, box]) => box.height)) + 8;
  setAttributes(pinnedHeads, { class: "heads", viewBox: `0 ${top - 4} ${width} ${band}`, "aria-hidden": true });
  for (const name of ["font-family", "font-size"]) pinnedHeads.setAttribute(name, diagram.getAttribute(name));
  pinnedHeads.append(...firstRow.map(([head]) => head.cloneNode(true)));
  // The pinned names take the place of the title and the first row.
  diagram.setAttribute("viewBox", `0 ${top + band - 4} ${width} ${height - top - band + 4}`);
  diagram.before(pinnedHeads);
}

function showDiagram(stop) {
  const drawn = numberOf(stop.step, "drawn");
  const find = (kind) => diagram.querySelector(`.${kind}[data-step="${drawn}"]`);
  const isExact = drawn === stop.step;
  const group = (isExact && stop.returning && find("return")?.firstChild && find("return")) || find("message");
  diagram.querySelector(".current")?.classList.remove("current");
  const note = isExact ? "" : group ? "inside the marked call" : "this call is not drawn";
  byId("diagram").querySelector(".file").textContent = note;
  marker.classList.toggle("inside", !isExact);
  if (!group) {
    setAttributes(marker, { width: 0, height: 0 });
    return;
  }
  group.classList.add("current");
  const { x, y, width, height } = group.getBBox();
  setAttributes(marker, { x: x - 5, y: y - 2, width: width + 10, height: height + 4 });

  const body = panelBody("diagram");
  const outer = body.getBoundingClientRect();
  const inner = group.getBoundingClientRect();
  const top = outer.top + pinnedHeads.getBoundingClientRect().height;
  if (inner.top < top + 12 || inner.bottom > outer.bottom - 36) {
    body.scrollTop += (inner.top + inner.bottom - top - outer.bottom) / 2;
  }
  if (inner.left < outer.left + 8 || inner.right > outer.right - 20) {
    const label = (group.querySelector("text") ?? group).getBoundingClientRect();
    const wanted = inner.width < outer.width - 40 ? inner : label;
    body.scrollLeft += wanted.left - outer.left - Math.max(12, (outer.width - wanted.width) / 2);
  }
}
