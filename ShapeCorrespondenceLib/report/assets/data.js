// The page's numbers, and the reader's choices.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const TYPES = { i1: Int8Array, i2: Int16Array, u2: Uint16Array, u4: Uint32Array, f4: Float32Array };

// The inverse of packing.py. The lowest whole number stands for NaN.
function unpack({ at, type, step }) {
  const text = atob(data.arrays[at]);
  const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  const stored = new TYPES[type](bytes.buffer);
  const blank = -(2 ** (8 * stored.BYTES_PER_ELEMENT - 1));
  return step
    ? Float32Array.from(stored, (count) => (count === blank ? NaN : count * step))
    : stored;
}

const unpackAll = (packed) =>
  Object.fromEntries(
    Object.entries(packed).map(([name, one]) => [name, one?.type ? unpack(one) : one]),
  );

const largest = (values) =>
  values.reduce((most, value) => (Math.abs(value) > most ? Math.abs(value) : most), 0);
const rounded = (value) =>
  Math.abs(value) >= 999.5 ? Math.round(value).toLocaleString("en") : `${+value.toPrecision(3)}`;
const pointAt = (points, i) => [points[3 * i], points[3 * i + 1], points[3 * i + 2]];
const pointsOf = (points) =>
  Array.from({ length: points.length / 3 }, (_, i) => pointAt(points, i));
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
// The first of the items that cost the least.
const least = (items, cost) =>
  items.reduce((best, item) => (cost(item) < cost(best) ? item : best), items[0]);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [
  a[1] * b[2] - a[2] * b[1],
  a[2] * b[0] - a[0] * b[2],
  a[0] * b[1] - a[1] * b[0],
];
const minus = (a, b) => a.map((x, i) => x - b[i]);
const direction = (a) => a.map((x) => x / (Math.hypot(...a) || 1));
const outward = (moves, normals) =>
  new Float32Array(moves.length / 3).map((_, i) => dot(pointAt(moves, i), pointAt(normals, i)));

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Every choice lives in the address, and both the menus and the figures are set from it. So they
// agree after Back, Forward or a reload, and a link can name a subject or a test.
const chosen = () => new URLSearchParams(location.hash.slice(1));
const sections = [];

function render() {
  const choices = chosen();
  for (const section of sections) {
    const key = JSON.stringify(section.keys.map((name) => choices.get(name)));
    if (key !== section.drawn) section.draw();
    section.drawn = key;
  }
}

function choose(changes, { undoable = false } = {}) {
  const choices = chosen();
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) choices.delete(name);
    else choices.set(name, value);
  }
  if (undoable) history.pushState(null, "", `#${choices}`);
  else history.replaceState(null, "", `#${choices}`);
  render();
}

// Fills a menu with [value, label] pairs, and gives the place of the one that the address names.
// A change forgets the choices in `dependants`.
function menu(id, options, fallback = 0, dependants = []) {
  const named = options.findIndex(([value]) => `${value}` === chosen().get(id));
  const select = byId(id);
  const listed = JSON.stringify(options);
  if (select.listed !== listed)
    select.replaceChildren(...options.map(([value, label]) => new Option(label ?? value, value)));
  select.listed = listed;
  select.selectedIndex = named < 0 ? fallback : named;
  select.closest("label").hidden = options.length < 2;
  select.onchange = () =>
    choose({ [id]: select.value, ...Object.fromEntries(dependants.map((name) => [name, null])) });
  return select.selectedIndex;
}

// A menu of things with a `name`, and perhaps a `label`. Gives the chosen one.
function menuOf(id, items, ...more) {
  const options = items.map(({ name, label }) => [name, label]);
  return items[menu(id, options, ...more)];
}

// Opens a subject, a landmark or an analysis, in a way that Back undoes.
function reveal(name, value) {
  const forgotten = { test: { contrast: null, threshold: null }, landmark: { page: null } }[name];
  choose({ [name]: value, ...forgotten }, { undoable: true });
  byId(name).closest(".viewer").scrollIntoView({ block: "nearest" });
}
