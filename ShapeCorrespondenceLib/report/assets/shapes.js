// Drawing the mean shape, a surface or a contour, with a value at each point.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

// Okabe and Ito's colours, and blue through grey to red: both safe for colour-blind readers.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#f0e442"];
const DIVERGING = [[0, "#2166ac"], [0.25, "#67a9cf"], [0.5, "#e2e2e2"], [0.75, "#ef8a62"], [1, "#b2182b"]];
const GREY = "#9aa5ae";

// Plotly reads tags in its text, and users' text must stay text.
const plain = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const decode = (text, Type) => new Type(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const unpack = ({ step, counts }) => Array.from(decode(counts, Int16Array), (count) => count * step);
const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
const titled = (text, more) => ({ title: { text }, automargin: true, ...more });

const mean = data.shape.mean.map(unpack);
const modes = data.shape.modes.map((mode) => mode.map(unpack));
const normals = data.shape.normals.map(unpack);
const triangles = data.shape.triangles?.map((corners) => decode(corners, Uint32Array));

function draw(id, traces, layout) {
  const common = { margin: { l: 10, r: 10, t: 10, b: 10 }, showlegend: false, colorway: COLOURS };
  const reset = layout.scene ? "resetCameraDefault3d" : "resetScale2d";
  const config = { responsive: true, displaylogo: false, modeBarButtons: [["toImage", reset]] };
  Plotly.react(id, traces, { ...common, font: { family: "system-ui, sans-serif" }, ...layout }, config);
}

// `reach` is how far each point can move along each axis, so that the frame holds still.
function drawShape(id, points, values, { label, limit, reach }) {
  const ranges = mean.map((axis, a) => {
    const ends = [-1, 1].map((sign) =>
      axis.reduce((end, x, i) => Math.max(end, sign * x + (reach?.[a][i] ?? 0)), 0));
    return [-1.05 * ends[0], 1.05 * ends[1]];
  });
  const axes = ranges.map((range, a) => titled(`${"xyz"[a]} (${data.unit})`, { range, zeroline: false, nticks: 6 }));
  const colouring = {
    colorscale: DIVERGING,
    cmin: -(limit || 1),
    cmax: limit || 1,
    colorbar: { title: { text: plain(label), side: "right" }, thickness: 14, len: 0.85 },
  };
  (data.shape.links ? drawLandmarks : triangles ? drawSurface : drawContour)(id, points, values, colouring, axes);
}

function drawSurface(id, [x, y, z], values, colouring, axes) {
  const [i, j, k] = triangles;
  const lighting = { ambient: 0.68, diffuse: 0.4, specular: 0.08, vertexnormalsepsilon: 0, facenormalsepsilon: 0 };
  const lightposition = { x: 0, y: 0, z: 0 }; // At the camera, so that no side is in shadow.
  // Past the ends of the scale, a mesh's colours would wrap round.
  const intensity = values.map((value) => Math.min(Math.max(value, colouring.cmin), colouring.cmax));
  const mesh = { type: "mesh3d", x, y, z, i, j, k, intensity, lighting, lightposition, ...colouring };
  const sides = axes.map(({ range }) => range[1] - range[0]);
  const [width, depth, height] = sides.map((side) => (1.9 * side) / Math.hypot(...sides));
  const scene = {
    xaxis: axes[0],
    yaxis: axes[1],
    zaxis: axes[2],
    aspectratio: { x: width, y: depth, z: height },
    camera: byId(id).layout?.scene.camera ?? { eye: viewpoint(values) },
    dragmode: "orbit",
  };
  draw(id, [{ ...mesh, text: values.map((value) => value.toPrecision(3)), hoverinfo: "text" }], { scene, uirevision: id });
}

// A map opens facing its strongest part, which could otherwise be on the far side.
function viewpoint(values) {
  const facing = normals.map((axis) => axis.reduce((sum, n, i) => sum + n * values[i] ** 4, 0));
  const length = Math.hypot(...facing);
  const direction = length ? facing.map((n) => n / length) : [0.58, 0.58, 0.58];
  // A little off the axes, and far enough for the frame's diagonal to fit from any side.
  const oblique = direction.map((n) => n + 0.1);
  const [x, y, z] = oblique.map((n) => (2.55 * n) / Math.hypot(...oblique));
  return { x, y, z };
}

function drawLandmarks(id, points, values, colouring, [xaxis, yaxis, zaxis]) {
  const { links, names, yUp } = data.shape;
  const at = ([x, y, z]) => (z ? { type: "scatter3d", x, y, z } : { x, y });
  const joined = (ends, pairs) => mean.map((_, a) => pairs.flatMap((pair) => [...ends(a, pair), null]));
  const lines = (axes, width) => ({ ...at(axes), mode: "lines", line: { color: GREY, width }, hoverinfo: "skip" });
  const traces = [
    lines(joined((a, [i, j]) => [points[a][i], points[a][j]], links), 2),
    lines(joined((a, i) => [mean[a][i], points[a][i]], [...names.keys()]), 1),
    {
      ...at(points),
      mode: "markers",
      marker: { color: values, size: zaxis ? 6 : 11, line: { color: "#333", width: 1 }, ...colouring },
      text: names.map((name, i) => `${plain(name)}: ${values[i].toPrecision(3)}`),
      hoverinfo: "text",
    },
  ];
  // Digitising programs count y upward, and memory holds their points half a turn round.
  const turned = (axis) => ({ ...axis, range: [...axis.range].reverse() });
  const layout = zaxis
    ? { scene: { xaxis, yaxis, zaxis, aspectmode: "data", dragmode: "orbit" } }
    : {
        xaxis: { ...turned(xaxis), constrain: "domain" },
        yaxis: { ...(yUp ? turned(yaxis) : yaxis), scaleanchor: "x", constrain: "domain" },
      };
  draw(id, traces, { ...layout, uirevision: id });
}

function drawContour(id, points, values, colouring, axes) {
  const line = ([x, y], style) => {
    const path = (axis) => (data.shape.closed ? [...axis, axis[0]] : axis);
    return { x: path(x), y: path(y), mode: "lines", line: style, hoverinfo: "skip" };
  };
  const dots = {
    x: points[0],
    y: points[1],
    mode: "markers",
    marker: { color: values, size: 9, line: { color: GREY, width: 0.5 }, ...colouring },
    hovertemplate: "%{marker.color:.3g}<extra></extra>",
  };
  const traces = [line(mean, { color: GREY, dash: "dot", width: 1 }), line(points, { color: GREY }), dots];
  // As Slicer shows a picture or an axial slice: x grows to the left, and y upward.
  const xaxis = { ...axes[0], range: [...axes[0].range].reverse(), constrain: "domain" };
  draw(id, traces, { xaxis, yaxis: { ...axes[1], scaleanchor: "x", constrain: "domain" }, uirevision: id });
}
