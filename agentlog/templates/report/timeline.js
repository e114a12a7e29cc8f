// The zoomable timeline. Each track packs what is in view into lanes, with labels where they fit.

const [LEFT, AXIS, LANE, GAP, FILES, LABEL] = [84, 22, 18, 8, 36, 230];
const FONT = '11px system-ui, "Liberation Sans", sans-serif';
// A tenth of a millisecond, in which no two events are told apart anyway.
const NARROWEST = 0.1;

const canvas = find("canvas");
const pen = canvas.getContext("2d");
const tracks = [
  ["Findings", data.findings, 5],
  ["Grants", data.grants, 4],
  ["Tool calls", data.calls, 5],
  ["Processes", data.processes, 12],
  ["Network", data.network, 3],
]
  .filter(([, rows]) => rows.length)
  .map(([name, rows, most]) => ({
    name,
    items: rows.map(toItem).sort((one, other) => one.start - other.start),
    lanes: Math.min(most, rows.length),
  }));
const last = (track) => track.items.reduce((end, item) => Math.max(end, item.end ?? item.start), 0);
const length = Math.max(data.length, 1, ...tracks.map(last));
const height = tracks.reduce((sum, track) => sum + track.lanes * LANE + GAP, AXIS + FILES + GAP);

let view = { from: 0, span: length };
let [width, boxes, marked, dragged] = [0, [], null, null];
const toX = (at) => LEFT + ((at - view.from) / view.span) * (width - LEFT - 4);
const toTime = (x) => view.from + ((x - LEFT) / (width - LEFT - 4)) * view.span;

function show(from, span) {
  span = Math.min(Math.max(span, NARROWEST), length);
  view = { from: Math.min(Math.max(from, 0), length - span), span };
  draw();
}

function zoom(factor, around = view.from + view.span / 2) {
  show(around - (around - view.from) * factor, view.span * factor);
}

// The colours are the style's, so that they follow the theme.
const palette = new Map();
function paint(name) {
  if (!palette.has(name)) palette.set(name, getComputedStyle(canvas).getPropertyValue(`--${name}`));
  pen.fillStyle = palette.get(name);
}

function box(colour, ...rectangle) {
  paint(colour);
  pen.fillRect(...rectangle);
}

function write(colour, text, x, y) {
  paint(colour);
  pen.fillText(text, x, y);
}

function draw() {
  width = canvas.clientWidth || width;
  const scale = Math.max(2, devicePixelRatio);
  Object.assign(canvas, { width: width * scale, height: height * scale });
  canvas.style.height = `${height}px`;
  pen.scale(scale, scale);
  Object.assign(pen, { font: FONT, textBaseline: "middle" });
  boxes = [];
  palette.clear();
  box("paper", 0, 0, width, height);
  drawAxis();
  let top = AXIS;
  for (const track of tracks) {
    drawName(track.name, top);
    drawTrack(track, top + GAP / 2);
    top += track.lanes * LANE + GAP;
  }
  drawName("File events", top);
  drawFiles(top + GAP / 2);
  if (marked !== null && toX(marked) >= LEFT) box("link", toX(marked), AXIS, 1, height);
  if (dragged) box("selection", dragged.from, AXIS, dragged.to - dragged.from, height);
  const decimals = view.span < 60_000 ? 3 : 0;
  find("#period").textContent =
    `${clock(view.from, decimals)} to ${clock(view.from + view.span, decimals)} UTC`;
}

function drawName(name, top) {
  box("rule", 0, top, width, 1);
  write("quiet", name, 0, top + (GAP + LANE) / 2);
}

function drawAxis() {
  const steps = [1, 2, 5, 10, 20, 50, 100, 200, 500].concat(
    [1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 10_800, 21_600, 86_400].map((it) => it * 1000),
  );
  const least = (view.span * 110) / Math.max(width - LEFT, 110);
  const step = steps.find((it) => it >= least) ?? Math.ceil(least / 86_400_000) * 86_400_000;
  const first = Math.ceil((data.started + view.from) / step) * step;
  for (let tick = first; tick - data.started <= view.from + view.span; tick += step) {
    const [x, text] = [toX(tick - data.started), clock(tick - data.started, step < 1000 ? 3 : 0)];
    box("shade", x, 4, 1, height);
    if (x + 4 + pen.measureText(text).width < width) write("quiet", text, x + 4, 11);
  }
}

// What finds no free lane is drawn without its label, and failing that in the last lane.
function drawTrack(track, top) {
  const taken = Array.from({ length: track.lanes }, () => []);
  const isUrgent = (item) => ["high", "suspect", "refused"].includes(item.tag);
  const inView = track.items.filter(
    (item) => item.start <= view.from + view.span && (item.end ?? length) >= view.from,
  );
  const crowded = inView.length > track.lanes * 8;
  const free = (from, to) =>
    taken.findIndex(
      (spans, lane) =>
        !(crowded && lane === track.lanes - 1) && spans.every(([a, b]) => to <= a || from >= b),
    );
  const extent = (item) => (item.end ?? length) - item.start;
  if (crowded) inView.sort((one, other) => extent(other) - extent(one));
  const ordered = [...inView.filter(isUrgent), ...inView.filter((item) => !isUrgent(item))];
  ordered.forEach((item, rank) => {
    const left = Math.max(toX(item.start), LEFT);
    const right = Math.max(Math.min(toX(item.end ?? length), width - 4), left + 3);
    let label = rank < 300 ? fit(item.words, Math.max(LABEL, right - left - 8)) : "";
    const size = label && pen.measureText(label).width;
    const isInside = left + Math.min(size, LABEL) + 8 <= right;
    const x = isInside ? left + 4 : right + size + 4 <= width ? right + 4 : Math.max(left - size - 4, LEFT);
    let span = [Math.min(left, x), Math.max(right, x + size + 8)];
    let lane = label ? free(...span) : -1;
    if (lane < 0) [label, span] = ["", [left, right]];
    if (lane < 0 && rank < 1500) lane = free(...span);
    if (lane < 0) lane = track.lanes - 1;
    else taken[lane].push(span);
    const y = top + lane * LANE;
    box(`bar-${item.tag}`, left, y + 1, right - left, LANE - 3);
    if (label) write("ink", label, x, y + LANE / 2);
    boxes.push({ item, span, y });
  });
}

function fit(text, room) {
  const size = pen.measureText(text).width;
  if (size <= room) return text;
  return fit(text.slice(0, Math.floor((text.length * room) / size) - 2) + "…", room);
}

function drawFiles(top) {
  const columns = new Map();
  for (const [period, events, changes] of data.counts) {
    const [from, to] = [toX(period * data.bucket), toX((period + 1) * data.bucket)];
    if (to < LEFT || from > width) continue;
    const x = Math.max(LEFT, Math.floor(from / 3) * 3);
    const column = columns.get(x) ?? { events: 0, changes: 0, start: period * data.bucket };
    column.events += events;
    column.changes += changes;
    columns.set(x, Object.assign(column, { size: Math.max(2, Math.min(to, width) - x - 1) }));
  }
  const most = Math.max(1, ...[...columns.values()].map((column) => column.events));
  const tall = (count) => (count ? Math.max(2, (count / most) * FILES) : 0);
  for (const [x, { events, changes, size, start }] of columns) {
    box("bar-files", x, top + FILES - tall(events), size, tall(events));
    box("bar-widened", x, top + FILES - tall(changes), size, tall(changes));
    const words = `${counted(events, "file event")}, with ${counted(changes, "change")}`;
    boxes.push({ item: { start, end: start, words }, span: [x, x + size], y: top, tall: FILES });
  }
}

function explain({ seq, start, end, words, note }) {
  const lasted = end === null ? "not seen to end" : end > start && `${((end - start) / 1000).toFixed(3)} s`;
  const facts = [clock(start, 3), seq !== undefined && `#${seq}`, lasted, note].filter(Boolean);
  Object.assign(find("#detail"), { className: "chosen", textContent: `${words}\n${facts.join("   ")}` });
}

canvas.addEventListener("pointerdown", (event) => {
  dragged = { from: event.offsetX, to: event.offsetX };
  canvas.setPointerCapture(event.pointerId);
});
canvas.addEventListener("pointermove", ({ offsetX: x, offsetY: y }) => {
  if (dragged) {
    dragged.to = x;
    return draw();
  }
  const isUnder = (it) =>
    x >= it.span[0] - 2 && x <= it.span[1] + 2 && y >= it.y && y < it.y + (it.tall ?? LANE);
  const under = boxes.findLast(isUnder);
  if (under) explain(under.item);
});
canvas.addEventListener("pointercancel", () => (dragged = null));
canvas.addEventListener("pointerup", () => {
  if (!dragged) return;
  const [from, to] = [dragged.from, dragged.to].sort((one, other) => one - other);
  dragged = null;
  if (to - from > 4) show(toTime(from), toTime(to) - toTime(from));
  else draw();
});
canvas.addEventListener("wheel", (event) => {
  const sideways = event.shiftKey ? event.deltaY || event.deltaX : event.deltaX;
  if (event.ctrlKey || event.metaKey) zoom(Math.exp(event.deltaY / 250), toTime(event.offsetX));
  else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
    show(view.from + (sideways / width) * view.span, view.span);
  } else return;
  event.preventDefault();
});
canvas.addEventListener("keydown", ({ key }) => {
  const move = { ArrowLeft: -0.2, ArrowRight: 0.2 }[key];
  if (move) show(view.from + move * view.span, view.span);
  else if ("+=-".includes(key)) zoom(key === "-" ? 2 : 0.5);
});
find("#zoom-in").addEventListener("click", () => zoom(0.5));
find("#zoom-out").addEventListener("click", () => zoom(2));
find("#zoom-all").addEventListener("click", () => show(0, length));

// Returns whether the page knows when this event happened.
function markEvent(seq) {
  const known = [...data.events.map(toItem), ...tracks.flatMap((track) => track.items)];
  const item = known.find((it) => it.seq === seq);
  const at = item?.start ?? find(`a[href="#event-${seq}"][data-at]`)?.dataset.at;
  if (at === undefined) return false;
  marked = Number(at);
  const span = Math.min(view.span, length / 8, 10_000);
  show(marked - span / 2, span);
  explain({ seq, words: "", ...item, start: marked, end: marked });
  return true;
}

for (const medium of ["(prefers-color-scheme: dark)", "print"]) matchMedia(medium).addEventListener("change", draw);
addEventListener("resize", draw);
draw();

