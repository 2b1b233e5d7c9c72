// Painting a scene: a shape from some sides, with its landmarks, scale bar and colour bar.
//
// A scene has a `title` and a `shape`. It may have `values` with a `scale`, `significant` points,
// a faint `ghost` of another shape's points, `arrows` from the points, `marks` and `curves`.

const FONT = "system-ui, sans-serif";
// biome-ignore format: a table
const SIDES = [[1, 0], [0, -1], [-1, 0], [0, 1]];
// biome-ignore format: a table
const CORNERS = [[1, -1], [-1, -1], [1, 1], [-1, 1]];
const css = (colour) => `rgb(${colour.map(Math.round)})`;

function write(context, text, x, y, { size = 12, align = "center", most } = {}) {
  Object.assign(context, {
    font: `${size}px ${FONT}`,
    textAlign: align,
    textBaseline: "middle",
    fillStyle: data.colours.ink,
  });
  context.fillText(text, x, y, most);
}

function wrapped(context, text, size, width) {
  context.font = `${size}px ${FONT}`;
  const [first, ...words] = text.split(" ");
  const lines = [first];
  for (const word of words) {
    const longer = `${lines.at(-1)} ${word}`;
    if (context.measureText(longer).width <= width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}

function stroke(context, colour, width, points, dashes = []) {
  Object.assign(context, {
    strokeStyle: colour,
    lineWidth: width,
    lineCap: "round",
    lineJoin: "round",
  });
  context.setLineDash(dashes);
  context.beginPath();
  points.forEach(([x, y]) => context.lineTo(x, y));
  context.stroke();
}

function spot(context, [x, y], radius, fill, edge, { diamond = false, width = 1 } = {}) {
  Object.assign(context, { fillStyle: fill, strokeStyle: edge, lineWidth: width });
  context.setLineDash([]);
  context.beginPath();
  if (diamond)
    for (const [a, b] of SIDES) context.lineTo(x + 1.3 * radius * a, y + 1.3 * radius * b);
  else context.arc(x, y, radius, 0, 2 * Math.PI);
  context.closePath();
  context.fill();
  context.stroke();
}

// A pane has a `width` and a `height`, the `axes` of its view, the `centre` that it looks at, a
// `zoom` in pixels a unit, the shape's `length`, and says which points it `shows`.
function paintPane(context, scene, pane, ratio) {
  const project = (point) => {
    const offset = minus(point, pane.centre),
      [right, up, near] = pane.axes;
    return [
      pane.width / 2 + pane.zoom * dot(offset, right),
      pane.height / 2 - pane.zoom * dot(offset, up),
      dot(offset, near),
    ];
  };
  const projected = (points) => {
    const at = new Float32Array(points.length);
    for (let i = 0; i < points.length / 3; i++) at.set(project(pointAt(points, i)), 3 * i);
    return at;
  };
  const at = projected(scene.shape.points);
  context.save();
  context.translate(pane.left, pane.top);
  context.beginPath();
  context.rect(0, 0, pane.width, pane.height);
  context.clip();
  const drawn =
    scene.shape.kind === "surface"
      ? paintSurface(context, scene, pane, at, ratio)
      : paintLines(context, scene, pane, at, scene.ghost && projected(scene.ghost));
  for (let i = 0; scene.arrows && i < at.length / 3; i++) {
    paintArrow(
      context,
      pointAt(at, i),
      project(pointAt(scene.shape.points, i).map((x, a) => x + scene.arrows[3 * i + a])),
    );
  }
  for (const curve of scene.curves ?? []) {
    const path = curve.map(project);
    for (let i = 1; i < path.length; i++) {
      const piece = [path[i - 1], path[i]];
      if (piece.every(drawn.sees)) stroke(context, data.colours.categories[2], 2, piece);
    }
  }
  const marks = (scene.marks ?? [])
    .map((mark) => ({ ...mark, at: project(mark.point) }))
    .filter((mark) => Number.isFinite(mark.at[0]) && (mark.always || drawn.sees(mark.at)));
  paintMarks(context, marks, pane);
  context.restore();
  return { ...pane, ...drawn, at, marks };
}

function paintLines(context, { shape, values, scale, significant, marks }, pane, at, ghost) {
  const { grey, ink, placed } = data.colours,
    count = at.length / 3;
  const colourOf = values && palette(scale);
  const colour = (i) => css(colourOf(values[i], !significant || significant[i]));
  const edges = Array.from({ length: shape.edges.length / 2 }, (_, e) => [
    ...shape.edges.subarray(2 * e, 2 * e + 2),
  ]).filter(([i]) => pane.shows(i));
  const points = Array.from({ length: count }, (_, i) => i).filter(pane.shows);
  const ends = (edge, own) => edge.map((i) => pointAt(own, i));
  for (const edge of ghost ? edges : []) stroke(context, grey, 1, ends(edge, ghost), [2, 4]);
  if (shape.kind === "contour" && values) {
    const halves = edges
      .flatMap(([i, j]) => [
        [i, j],
        [j, i],
      ])
      .map(([i, j]) => [i, [pointAt(at, i), mix(pointAt(at, i), pointAt(at, j), 0.5)]]);
    for (const [i, half] of halves)
      stroke(context, significant?.[i] ? ink : grey, significant?.[i] ? 11 : 6, half);
    for (const [i, half] of halves) stroke(context, colour(i), significant?.[i] ? 8 : 5, half);
  } else {
    for (const edge of edges) stroke(context, ink, 1.2, ends(edge, at));
  }
  if (shape.kind === "landmarks") {
    const radius = clamp(pane.width / 15 / Math.sqrt(count), 1.5, 5);
    for (const i of ghost ? points : []) {
      stroke(context, grey, 1, [pointAt(ghost, i), pointAt(at, i)]);
      spot(context, pointAt(ghost, i), radius / 3, grey, grey);
    }
    for (const i of points.sort((a, b) => at[3 * a + 2] - at[3 * b + 2])) {
      const fill = values ? colour(i) : marks?.length ? grey : placed,
        bold = significant?.[i];
      spot(
        context,
        pointAt(at, i),
        radius * (bold ? 1.5 : values || !marks?.length ? 1 : 0.5),
        fill,
        ink,
        { width: bold ? 2 : 0.5 },
      );
    }
  }
  const away = (i, x, y) => Math.hypot(at[3 * i] - x, at[3 * i + 1] - y);
  return {
    sees: () => true,
    pick(x, y) {
      const nearest = least(points, (i) => away(i, x, y));
      return away(nearest, x, y) < 20 ? nearest : -1;
    },
  };
}

function paintArrow(context, [x, y], [tipX, tipY]) {
  const length = Math.hypot(tipX - x, tipY - y),
    angle = Math.atan2(tipY - y, tipX - x),
    head = Math.min(length / 2, 6);
  const barb = (turn) => [
    tipX - head * Math.cos(angle + turn),
    tipY - head * Math.sin(angle + turn),
  ];
  if (length > 1)
    stroke(context, data.colours.ink, 1.2, [
      [x, y],
      [tipX, tipY],
      barb(0.45),
      [tipX, tipY],
      barb(-0.45),
    ]);
}

// Each label goes where it hides the least.
function paintMarks(context, marks, pane) {
  const { ink, placed, found, categories } = data.colours;
  const taken = marks.map(({ at }) => [at[0], at[1], 5, 5]);
  context.font = `11px ${FONT}`;
  for (const mark of marks) {
    if (mark.doubtful) spot(context, mark.at, 10, "transparent", categories[5], { width: 2.5 });
    spot(context, mark.at, 4, mark.found ? found : placed, mark.found ? ink : "white", {
      diamond: mark.found,
      width: 0.8,
    });
  }
  for (const {
    at: [x, y],
    label,
  } of marks.filter((mark) => mark.label)) {
    const [wide, high] = [context.measureText(label).width / 2 + 2, 7];
    const tried = [4, 14, 28].flatMap((reach) =>
      [...CORNERS, ...SIDES].map(([a, b]) => {
        const left = clamp(x + a * (wide + reach), wide, pane.width - wide);
        const top = clamp(y + b * (high + reach), high, pane.height - high);
        const hidden = taken.reduce(
          (sum, [u, v, w, h]) =>
            sum +
            Math.max(wide + w - Math.abs(left - u), 0) * Math.max(high + h - Math.abs(top - v), 0),
          0,
        );
        return [hidden + reach / 4, left, top];
      }),
    );
    const [, left, top] = least(tried, ([cost]) => cost);
    taken.push([left, top, wide, high]);
    stroke(context, ink, 0.5, [
      [x, y],
      [clamp(x, left - wide, left + wide), clamp(y, top - high, top + high)],
    ]);
    context.fillStyle = "#ffffffc0";
    context.fillRect(left - wide, top - high, 2 * wide, 2 * high);
    write(context, label, left, top, { size: 11 });
  }
}

function roundBelow(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [5, 2, 1].find((digit) => digit * power <= value * (1 + 1e-9));
}

const keyLines = (context, scene, width) =>
  scene.scale ? wrapped(context, scene.scale.label, 12, width - 16) : [];
const keyHeight = (context, scene, width) => 44 + 15 * keyLines(context, scene, width).length;

function paintKey(context, scene, width, top, zoom) {
  const length = roundBelow((0.17 * width) / zoom);
  context.fillStyle = data.colours.ink;
  context.fillRect(8, top + 12, length * zoom, 3);
  write(context, `${rounded(length)} ${data.unit}`, 8, top + 29, { align: "left" });
  if (!scene.scale) return;
  const { low, high } = scene.scale,
    colourOf = palette(scene.scale),
    left = 0.34 * width,
    span = 0.34 * width;
  const strips = scene.significant ? ["significant", "not significant"] : [""];
  strips.forEach((name, row) => {
    for (let x = 0; x < span; x++) {
      context.fillStyle = css(colourOf(low + (x / span) * (high - low), !row));
      context.fillRect(left + x, top + 2 + (row * 20) / strips.length, 1.5, 20 / strips.length);
    }
    write(context, name, left + span + 6, top + 7 + 11 * row, { size: 10, align: "left" });
  });
  [0, 0.5, 1].forEach((share) =>
    write(context, rounded(low + share * (high - low)), left + share * span, top + 32, {
      size: 11,
    }),
  );
  keyLines(context, scene, width).forEach((line, row) =>
    write(context, line, width / 2, top + 48 + 15 * row),
  );
}
