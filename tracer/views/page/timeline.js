// The timeline: each call is a bar below its caller. An invisible slider over it does the dragging.

const MAX_ROWS = 12;

const fractionOf = (index, stops) => (index + 0.5) / stops.step.length;

function drawTimeline(stops) {
  const canvas = byId("timeline").querySelector("canvas");
  const scale = devicePixelRatio;
  const width = (canvas.width = Math.round(canvas.clientWidth * scale));
  const height = (canvas.height = Math.round(canvas.clientHeight * scale));
  const pen = canvas.getContext("2d");
  const style = getComputedStyle(canvas);
  const colours = {};
  const colour = (role) => (colours[role] ??= style.getPropertyValue(`--${role}`));
  const count = stops.step.length;
  const xOf = (index) => Math.round((index / count) * width);
  const caption = parseFloat(style.fontSize) * scale * 1.45;
  const rows = Math.min(MAX_ROWS, Math.max(4, 1 + stops.depth.reduce((a, b) => Math.max(a, b), 0)));
  const rowHeight = (height - caption) / rows;

  const painted = Array(rows).fill(0); // how far each row is filled, so that no pixel is painted twice
  const phases = [];
  pen.globalAlpha = 0.72;
  for (let index = 0; index < count; index++) {
    const [step, depth] = [stops.step[index], stops.depth[index]];
    if (!stops.first[index] || depth >= rows) continue;
    const phase = valueOf(step, "phase");
    if (depth === 0 && phases.at(-1)?.name !== phase) phases.push({ name: phase, x: xOf(index) });
    const left = Math.max(xOf(index), painted[depth]);
    const right = xOf((stops.returning[index] ? index : stops.out[index]) + 1);
    if (right <= left) continue;
    painted[depth] = right;
    pen.fillStyle = colour(valueOf(step, "colour"));
    const top = Math.round(caption + depth * rowHeight);
    const bottom = Math.round(caption + (depth + 1) * rowHeight);
    pen.fillRect(left, top, right - left - (right - left > 2 ? 1 : 0), Math.max(1, bottom - top - 1));
  }

  pen.globalAlpha = 1;
  pen.fillStyle = colour("quiet");
  pen.font = `600 ${parseFloat(style.fontSize) * scale}px ${style.fontFamily}`;
  phases.forEach(({ name, x }, index) => {
    const room = (phases[index + 1]?.x ?? width) - x;
    if (room > pen.measureText(name).width + 6) pen.fillText(name, x + 1, caption * 0.72);
  });
}

function setUpTimeline(stops, notices, goToNotice) {
  byId("slider").max = stops.step.length - 1;
  const markers = notices.map(({ notice, index }) => {
    const button = element("button", `is-${notice.severity}`, notice.severity === "note" ? "i" : "!");
    button.title = `${notice.title}: ${plainText(notice.message)}`;
    button.setAttribute("aria-label", `${notice.severity} at step ${notice.step}: ${notice.title}`);
    button.style.left = `${100 * fractionOf(index, stops)}%`;
    button.onclick = () => goToNotice(notice);
    return button;
  });
  byId("markers").replaceChildren(...markers.reverse()); // the gravest come first, and must lie on top
  drawTimeline(stops);
}

function showTimeline(stops, index) {
  byId("slider").value = index;
  byId("slider").setAttribute("aria-valuetext", byId("position").textContent);
  byId("playhead").style.left = `${100 * fractionOf(index, stops)}%`;
}
