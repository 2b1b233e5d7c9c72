// Drawing a surface into pixels with a depth buffer, as figures/raster.py does. Unlike WebGL, it
// needs no graphics card, prints, and can draw any number of pictures at any size.

const LIGHT = direction([-0.35, 0.45, 1]);
const rgb = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
const mix = (a, b, share) => a.map((x, i) => x + share * (b[i] - x));

// The colour of a value, as [red, green, blue]. With no scale, only NaN has a colour of its own.
function palette(scale) {
  const unknown = rgb(data.colours.unknown),
    plain = rgb(data.colours.plain);
  if (!scale) return (value) => (Number.isNaN(value) ? unknown : plain);
  const stops = data.colours[scale.signed ? "diverging" : "sequential"].map(rgb);
  const full = Array.from({ length: 257 }, (_, i) => {
    const place = (i / 256) * (stops.length - 1);
    const below = Math.min(Math.floor(place), stops.length - 2);
    return mix(stops[below], stops[below + 1], place - below);
  });
  const pale = full.map((colour) =>
    mix(rgb(data.colours.sequential[0]), colour, data.colours.pale),
  );
  return (value, strong = true) => {
    const place = Math.round((256 * (value - scale.low)) / (scale.high - scale.low));
    return Number.isNaN(place) ? unknown : (strong ? full : pale)[clamp(place, 0, 256)];
  };
}

function scaleOf(label, values, { signed = true, limit = largest(values) || 1 } = {}) {
  if (signed !== null) return { label, signed, low: signed ? -limit : 0, high: limit };
  const known = values.filter(Number.isFinite);
  const [low, high] = [Math.min, Math.max].map((end) =>
    known.reduce((a, b) => end(a, b), known[0] ?? 0),
  );
  return { label, signed: false, low, high: high > low ? high : low + 1 };
}

function vertexNormals({ points, triangles }) {
  const normals = new Float32Array(points.length);
  for (let t = 0; t < triangles.length; t += 3) {
    const a = pointAt(points, triangles[t]);
    const normal = cross(
      minus(pointAt(points, triangles[t + 1]), a),
      minus(pointAt(points, triangles[t + 2]), a),
    );
    for (let k = 0; k < 9; k++)
      normals[3 * triangles[t + Math.floor(k / 3)] + (k % 3)] += normal[k % 3];
  }
  for (let i = 0; i < normals.length / 3; i++) normals.set(direction(pointAt(normals, i)), 3 * i);
  return normals;
}

// `at` holds each point's column, row and depth. Gives each pixel's depth and nearest triangle.
function depthBuffer(at, triangles, width, height, keep) {
  const depths = new Float32Array(width * height).fill(-Infinity);
  const owners = new Int32Array(width * height).fill(-1);
  const weights = new Float32Array(2 * width * height);
  const backward = new Uint8Array(triangles.length / 3);
  for (let t = 0; t < triangles.length; t += 3) {
    if (!keep(triangles[t])) continue;
    const a = 3 * triangles[t],
      b = 3 * triangles[t + 1],
      c = 3 * triangles[t + 2];
    const ax = at[a],
      ay = at[a + 1],
      bx = at[b] - ax,
      by = at[b + 1] - ay,
      cx = at[c] - ax,
      cy = at[c + 1] - ay;
    const area = bx * cy - by * cx;
    if (!area) continue;
    backward[t / 3] = area > 0;
    const left = Math.max(Math.ceil(ax + Math.min(0, bx, cx)), 0),
      right = Math.min(ax + Math.max(0, bx, cx), width - 1);
    const top = Math.max(Math.ceil(ay + Math.min(0, by, cy)), 0),
      bottom = Math.min(ay + Math.max(0, by, cy), height - 1);
    for (let y = top; y <= bottom; y++) {
      for (let x = left; x <= right; x++) {
        const u = ((x - ax) * cy - (y - ay) * cx) / area,
          v = ((y - ay) * bx - (x - ax) * by) / area;
        if (u < -1e-6 || v < -1e-6 || u + v > 1 + 1e-6) continue;
        const pixel = y * width + x,
          depth = at[a + 2] + u * (at[b + 2] - at[a + 2]) + v * (at[c + 2] - at[a + 2]);
        if (depth <= depths[pixel]) continue;
        depths[pixel] = depth;
        owners[pixel] = t;
        weights[2 * pixel] = u;
        weights[2 * pixel + 1] = v;
      }
    }
  }
  return { depths, owners, weights, backward };
}

// Gives `sees`, whether a projected point is in view, and `pick`, the point that a place shows.
function paintSurface(context, scene, pane, projected, ratio) {
  const { shape, values, significant } = scene,
    { triangles } = shape;
  const [width, height] = [pane.width, pane.height].map((side) =>
    Math.max(Math.round(side * ratio), 1),
  );
  const at = projected.map((x, i) => x * (i % 3 < 2 ? ratio : 1));
  const keep = (i) => pane.shows(i) && !(at[3 * i + 2] > pane.near);
  const { depths, owners, weights, backward } = depthBuffer(at, triangles, width, height, keep);

  scene.shading ??= vertexNormals(shape);
  const normals = scene.shading;
  const light = [0, 1, 2].map((axis) =>
    dot(
      LIGHT,
      pane.axes.map((row) => row[axis]),
    ),
  );
  const lit = new Float32Array(at.length / 3).map((_, i) => dot(pointAt(normals, i), light));
  const blend = (own, pixel) => {
    const t = owners[pixel],
      u = weights[2 * pixel],
      v = weights[2 * pixel + 1];
    return (1 - u - v) * own[triangles[t]] + u * own[triangles[t + 1]] + v * own[triangles[t + 2]];
  };
  const inside = new Uint8Array(width * height);
  if (significant) inside.set(owners.map((t, pixel) => t >= 0 && blend(significant, pixel) > 0.5));
  const colourOf = values && palette(scene.scale),
    plain = rgb(data.colours.plain),
    ink = rgb(data.colours.ink);
  const image = new ImageData(width, height),
    pixels = image.data,
    step = 0.02 * pane.length;
  const across = Math.ceil(ratio / 2),
    down = across * width;
  const steps = [-across, across, -down, down];
  const onOutline = (pixel) => steps.some((to) => (inside[pixel + to] ?? 0) !== inside[pixel]);
  for (let pixel = 0; pixel < owners.length; pixel++) {
    if (owners[pixel] < 0) continue;
    let colour = values ? colourOf(blend(values, pixel), !significant || inside[pixel]) : plain;
    if (significant && onOutline(pixel)) colour = ink;
    const behind = Math.min(
      depths[pixel - 1],
      depths[pixel + 1],
      depths[pixel - width],
      depths[pixel + width],
    );
    const shade =
      (0.42 + 0.58 * Math.abs(blend(lit, pixel))) *
      (backward[owners[pixel] / 3] ? 0.75 : 1) *
      (depths[pixel] - behind > step ? 0.45 : 1);
    for (let k = 0; k < 3; k++) pixels[4 * pixel + k] = colour[k] * shade;
    pixels[4 * pixel + 3] = 255;
  }
  const picture = make("canvas", { width, height });
  picture.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
  context.drawImage(picture, 0, 0, pane.width, pane.height);

  const pixelAt = (x, y) => {
    const column = Math.round(x * ratio),
      row = Math.round(y * ratio);
    return column >= 0 && column < width && row >= 0 && row < height ? row * width + column : -1;
  };
  return {
    sees: ([x, y, depth]) => depth >= depths[pixelAt(x, y)] - 0.015 * pane.length,
    pick(x, y) {
      const pixel = pixelAt(x, y);
      if (!(owners[pixel] >= 0)) return -1;
      const shares = [
        1 - weights[2 * pixel] - weights[2 * pixel + 1],
        weights[2 * pixel],
        weights[2 * pixel + 1],
      ];
      return triangles[owners[pixel] + shares.indexOf(Math.max(...shares))];
    },
  };
}
