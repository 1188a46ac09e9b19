// The maps of a run's page. Names reach it only as text nodes and as text on the canvas.
"use strict";

const NEIGHBOURS = 12, MATCHES = 40, CAPTIONS = 60;

function unpack(text, Kind) {
  const raw = atob(text), bytes = new Uint8Array(raw.length);
  for (let i = 0; i < raw.length; i++) bytes[i] = raw.charCodeAt(i);
  return new Kind(bytes.buffer);
}

/** Names and their vectors: searches, and neighbours by cosine. */
class Space {
  constructor({ names, notes, dim, bits, vectors }) {
    Object.assign(this, { names, notes, dim, rows: [...names.keys()] });
    this.vectors = unpack(vectors, bits === 8 ? Int8Array : Int16Array);
    this.lengths = this.rows.map(row => Math.sqrt(this.dot(row, this.vector(row))));
    this.texts = this.rows.map(row => this.title(row).toLowerCase());
  }

  title(row) { return [this.notes[row], this.names[row]].filter(Boolean).join(" · "); }

  vector(row) { return this.vectors.subarray(row * this.dim, (row + 1) * this.dim); }

  dot(row, other) {
    const { vectors, dim } = this, start = row * dim;
    let sum = 0;
    for (let i = 0; i < dim; i++) sum += vectors[start + i] * other[i];
    return sum;
  }

  /** The row of a name or a display name, or -1. */
  row(name) { return this.names.includes(name) ? this.names.indexOf(name) : this.notes.indexOf(name); }

  /** The rows that hold the text: the name itself, then those that start with it. */
  search(text) {
    const wanted = text.toLowerCase(), exact = this.row(text);
    const rank = row => (row === exact ? -1 : Number(!this.texts[row].startsWith(wanted)));
    return this.rows.filter(row => this.texts[row].includes(wanted)).sort((a, b) => rank(a) - rank(b));
  }

  /** "a - b + c" as rows with their signs, or null if a name is unknown. */
  terms(text) {
    const parts = ["+", ...text.split(/ ([+-]) /)], terms = [];
    for (let i = 0; i < parts.length; i += 2) {
      terms.push({ sign: parts[i] === "+" ? 1 : -1, row: this.row(parts[i + 1].trim()) });
    }
    return terms.every(term => term.row >= 0) ? terms : null;
  }

  /** The other rows that are nearest to a signed sum of unit vectors. */
  nearest(terms) {
    const query = new Float64Array(this.dim);
    for (const { row, sign } of terms) {
      this.vector(row).forEach((x, i) => { query[i] += sign * x / (this.lengths[row] || 1); });
    }
    const length = Math.hypot(...query);
    return this.rows
      .filter(row => length > 1e-6 && this.lengths[row] && !terms.some(term => term.row === row))
      .map(row => ({ row, cosine: this.dot(row, query) / length / this.lengths[row] }))
      .sort((a, b) => b.cosine - a.cosine)
      .slice(0, NEIGHBOURS);
  }
}

/** The picture: points, captions, and moving about. */
class View {
  constructor(canvas, data, choose) {
    Object.assign(this, { canvas, pen: canvas.getContext("2d"), chosen: [], marked: [], hovered: -1 });
    this.captions = data.names.map((name, row) => data.notes[row] || name)
      .map(text => (text.length > 28 ? text.slice(0, 27) + "…" : text));
    this.colours = unpack(data.colours, Int8Array);
    const points = unpack(data.points, Float32Array);
    [this.xs, this.ys] = [0, 1].map(axis => {
      const values = points.filter((_, i) => i % 2 === axis);
      const low = Math.min(...values), high = Math.max(...values);
      return values.map(x => (axis ? -1 : 1) * (x - (low + high) / 2) / (high - low || 1));
    });
    this.press("0");
    this.listen(choose);
  }

  listen(choose) {
    const { canvas } = this;
    let moved = 0;
    canvas.onpointerdown = event => { moved = 0; canvas.setPointerCapture(event.pointerId); };
    canvas.onpointermove = event => {
      if (!event.buttons) return this.hover(this.rowAt(event));
      moved += Math.hypot(event.movementX, event.movementY);
      this.move(event.movementX, event.movementY);
    };
    canvas.onpointerleave = () => this.hover(-1);
    canvas.onclick = event => { if (moved < 4 && this.rowAt(event) >= 0) choose(this.rowAt(event)); };
    canvas.onkeydown = event => {
      if (!event.ctrlKey && !event.metaKey && this.press(event.key)) event.preventDefault();
    };
    canvas.addEventListener("wheel", event => {
      if (!event.ctrlKey && document.activeElement !== canvas) return; // The page scrolls.
      event.preventDefault();
      this.magnify(Math.exp(-event.deltaY / 400), event.offsetX, event.offsetY);
    }, { passive: false });
    new ResizeObserver(() => this.update()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.update();
  }

  press(key) {
    const action = {
      "+": () => this.magnify(1.5), "=": () => this.magnify(1.5), "-": () => this.magnify(1 / 1.5),
      0: () => { this.zoom = 1; this.left = this.top = 0; this.update(); },
      ArrowLeft: () => this.move(60, 0), ArrowRight: () => this.move(-60, 0),
      ArrowUp: () => this.move(0, 60), ArrowDown: () => this.move(0, -60),
    }[key];
    action?.();
    return Boolean(action);
  }

  move(across, down) { this.left += across; this.top += down; this.update(); }

  magnify(factor, x = this.width / 2, y = this.height / 2) {
    const change = Math.min(500, Math.max(0.5, this.zoom * factor)) / this.zoom;
    this.zoom *= change;
    this.move((1 - change) * (x - this.width / 2 - this.left), (1 - change) * (y - this.height / 2 - this.top));
  }

  x(row) { return this.width / 2 + this.left + this.xs[row] * this.zoom * (this.width - 48); }

  y(row) { return this.height / 2 + this.top + this.ys[row] * this.zoom * (this.height - 48); }

  inside(row) {
    const x = this.x(row), y = this.y(row);
    return x > 0 && x < this.width && y > 0 && y < this.height;
  }

  rowAt({ offsetX, offsetY }) {
    let best = -1, least = 12 ** 2;
    for (let row = 0; row < this.xs.length; row++) {
      const distance = (this.x(row) - offsetX) ** 2 + (this.y(row) - offsetY) ** 2;
      if (distance < least) [best, least] = [row, distance];
    }
    return best;
  }

  hover(row) { if (row !== this.hovered) { this.hovered = row; this.update(); } }

  /** Joins the first of the `chosen` rows to the `marked` ones, and brings it into view. */
  show(chosen, marked) {
    Object.assign(this, { chosen, marked, hovered: -1 });
    if (chosen.length && this.width && !this.inside(chosen[0])) {
      this.move(this.width / 2 - this.x(chosen[0]), this.height / 2 - this.y(chosen[0]));
    }
    this.update();
  }

  update() { this.frame ||= requestAnimationFrame(() => { this.frame = 0; this.draw(); }); }

  draw() {
    const { canvas, pen, chosen, marked } = this, style = getComputedStyle(canvas);
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [this.width * devicePixelRatio, this.height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.paint = name => style.getPropertyValue(`--${name}`);
    this.fills = Array.from({ length: 11 }, (_, i) => this.paint(i ? `c${i - 1}` : "other"));
    const visible = [...this.xs.keys()].filter(row => this.inside(row));
    this.discs(visible, Math.min(4, Math.max(1.3, 80 / Math.sqrt(visible.length))), visible.length > 4000 ? 0.35 : 0.6);
    pen.strokeStyle = this.paint("faint");
    pen.beginPath();
    for (const row of chosen.length ? marked : []) {
      pen.moveTo(this.x(chosen[0]), this.y(chosen[0]));
      pen.lineTo(this.x(row), this.y(row));
    }
    pen.stroke();
    const strong = [this.hovered, ...chosen, ...marked].filter(row => row >= 0);
    this.discs(marked, 4, 1, true);
    this.discs([this.hovered, ...chosen].filter(row => row >= 0), 6, 1, true);
    const taken = [];
    for (const row of new Set(strong)) this.caption(row, taken, true);
    for (const row of visible.slice(0, 10 * CAPTIONS)) {
      if (taken.length < CAPTIONS && !strong.includes(row)) this.caption(row, taken, false);
    }
  }

  discs(rows, radius, alpha, ringed = false) {
    const { pen } = this;
    Object.assign(pen, { globalAlpha: alpha, strokeStyle: this.paint("ink") });
    let colour;
    for (const row of rows) {
      if (colour !== this.colours[row]) pen.fillStyle = this.fills[(colour = this.colours[row]) + 1];
      if (radius < 1.5) { // A square is many times quicker, and this small it looks the same.
        pen.fillRect(this.x(row) - radius, this.y(row) - radius, 2 * radius, 2 * radius);
        continue;
      }
      pen.beginPath();
      pen.arc(this.x(row), this.y(row), radius, 0, 2 * Math.PI);
      pen.fill();
      if (ringed) pen.stroke();
    }
  }

  /** Writes a name in the first free place beside its point, if there is one. */
  caption(row, taken, strong) {
    const { pen } = this, text = this.captions[row], x = this.x(row), y = this.y(row);
    pen.font = `${strong ? "600 13px" : "11px"} system-ui, sans-serif`;
    const width = pen.measureText(text).width, gap = strong ? 1 : 14;
    const spots = (strong ? [0, -14, 14] : [0]).flatMap(up => [[x + 8, y + up], [x - 8 - width, y + up]]);
    const spot = spots.find(([left, middle]) => left > 0 && left + width < this.width && !taken.some(
      ([a, b, w]) => left < a + w + gap && a < left + width + gap && Math.abs(middle - b) < 13 + gap));
    if (!spot) return;
    taken.push([...spot, width]);
    Object.assign(pen, {
      globalAlpha: 1, textBaseline: "middle", lineWidth: 3, lineJoin: "round",
      strokeStyle: this.paint("card"), fillStyle: this.paint(strong ? "ink" : "faint"),
    });
    pen.strokeText(text, ...spot);
    pen.fillText(text, ...spot);
  }
}

/** Joins a section's search box and its list to the picture. */
function explore(section) {
  const [script, canvas, input, status, list] =
    ["script", "canvas", "input", "[role=status]", "ol"].map(query => section.querySelector(query));
  const data = JSON.parse(script.textContent), space = new Space(data);
  const choose = row => neighbours([{ row, sign: 1 }], space.title(row));
  const view = new View(canvas, data, choose);

  function item({ row, cosine }) {
    const [li, button, name, score] = ["li", "button", "span", "small"].map(tag => document.createElement(tag));
    name.textContent = button.title = space.title(row);
    score.textContent = cosine?.toFixed(data.bits === 8 ? 2 : 3) ?? "";
    if (data.keys.length) button.className = `key c${view.colours[row]}`;
    button.onclick = () => { choose(row); list.querySelector("button")?.focus({ preventScroll: true }); };
    button.onfocus = button.onpointerenter = () => view.hover(row);
    button.onblur = button.onpointerleave = () => view.hover(-1);
    button.append(name, score);
    li.append(button);
    return li;
  }

  function show(heading, chosen, found) {
    status.textContent = heading;
    list.replaceChildren(...found.map(item));
    list.scrollTop = 0;
    view.show(chosen, found.map(({ row }) => row));
  }

  function neighbours(terms, title) {
    const found = space.nearest(terms);
    show(`${found.length ? "Nearest to" : "Nothing is near"} ${title}`, terms.map(({ row }) => row), found);
  }

  function search(isFinal) {
    const text = input.value.trim(), rows = text ? space.search(text) : [];
    const terms = text && !rows.length && space.terms(text);
    if (terms) return neighbours(terms, text);
    if (isFinal && rows.length) return choose(rows[0]);
    const heading = rows.length ? `Matches: ${rows.length.toLocaleString("en")}` : "No name on this map matches.";
    show(text ? heading : "Type a name, or click a point.", [], rows.slice(0, MATCHES).map(row => ({ row })));
  }

  input.oninput = () => search(false);
  input.parentNode.onkeydown = event => {
    const stops = [input, ...list.querySelectorAll("button")], step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter" && event.target === input) search(true);
    if (event.key === "Escape") input.focus();
    if (!step) return;
    event.preventDefault();
    stops[stops.indexOf(event.target) + step]?.focus();
  };
  for (const button of section.querySelectorAll("[data-key]")) button.onclick = () => view.press(button.dataset.key);
  choose(Math.floor(data.names.length ** 0.6) - 1); // Of words, one that is common and has a meaning.
}

document.querySelectorAll(".map").forEach(explore);
