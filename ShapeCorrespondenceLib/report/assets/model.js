// The shape model: its modes, the subjects' scores, and its quality.

const currentModel = () => menuOf("part", data.models, 0, ["at", "across", "up"]);

// A scene on a scan's fine surface, as geometry/detail.py gives it. `rough` is quicker to draw.
function inDetail(rough, { triangles, corners, weights, offsets }) {
  const count = offsets.length / 3,
    { points, parts } = rough.shape;
  const spread = (values, size) =>
    new Float32Array(count * size).map((_, k) => {
      const i = Math.floor(k / size),
        at = (corner) => values[size * corners[3 * i + corner] + (k % size)];
      return at(2) + weights[2 * i] * (at(0) - at(2)) + weights[2 * i + 1] * (at(1) - at(2));
    });
  const corner = (i) => corners[3 * i];
  return {
    ...rough,
    rough,
    ghost: spread(rough.ghost, 3),
    values: spread(rough.values, 1),
    caption: "The surface's fine texture is that of one typical scan.",
    shape: {
      ...rough.shape,
      triangles,
      points: spread(points, 3).map((x, k) => x + offsets[k]),
      parts: parts && new Uint16Array(count).map((_, i) => parts[corner(i)]),
    },
    describe: (i) => rough.describe(corner(i)),
  };
}

function modelSection() {
  const viewer = new Viewer("model", "square");
  let model, shape, modes, limit, sliders, field;
  const move = (detail) => {
    const weights = sliders.map((slider) => slider.valueAsNumber);
    sliders.forEach(
      (slider) => (slider.parentElement.querySelector("output").value = slider.value),
    );
    const moves = shape.points.map((_, i) =>
      weights.reduce((sum, weight, m) => sum + weight * modes[m][i], 0),
    );
    const values = field
      ? unpack(field.values)
      : shape.kind !== "landmarks" && outward(moves, shape.normals);
    const label = field
      ? `${field.label}, typical of the cohort`
      : `Outward from the mean (${data.unit})`;
    const at = weights.flatMap((weight, m) =>
      weight ? `mode ${m + 1} at ${weight > 0 ? "+" : ""}${weight} SD` : [],
    );
    const scene = {
      title: `${model.title}: ${at.join(", ") || "the mean"}`,
      frame: model,
      steady: true,
      room: 1.15,
      ghost: shape.points,
      shape: { ...shape, points: shape.points.map((x, i) => x + moves[i]) },
      ...(values && { values, scale: scaleOf(label, values, field ?? { limit }) }),
      describe: (i) =>
        values
          ? `${label}: ${Number.isNaN(values[i]) ? "none" : rounded(values[i])}`
          : `${data.names[i]} moves ${rounded(Math.hypot(...pointAt(moves, i)))} ${data.unit}`,
    };
    viewer.show(detail ? inDetail(scene, unpackAll(detail)) : scene);
  };
  const draw = () => {
    if (model !== currentModel()) {
      model = currentModel();
      [shape, modes] = [unpackAll(model.shape), model.modes.map(unpack)];
      limit = 3 * largest(modes.map((mode) => largest(outward(mode, shape.normals)))) || 1;
      const onchange = () => choose({ at: sliders.map((slider) => slider.value).join("_") });
      sliders = modes.map(() =>
        make("input", {
          type: "range",
          min: -3,
          max: 3,
          step: 0.1,
          autocomplete: "off",
          oninput: () => move(null),
          onchange,
        }),
      );
      byId("sliders").replaceChildren(
        ...sliders.map((slider, m) =>
          make(
            "label",
            {},
            make(
              "span",
              {},
              `Mode ${m + 1}, ${(100 * model.shares[m]).toFixed(1)}% of the variance: `,
              make("output"),
              " SD",
            ),
            slider,
          ),
        ),
      );
      byId("model-title").textContent = model.title;
      byId("model-remark").textContent = model.remark;
      byId("model-charts").hidden = byId("reset").hidden = !modes.length;
      if (modes.length) showQuality(model);
    }
    const movement = { name: "", label: "Movement from the mean" };
    const tint = menuOf("tint", [movement, ...model.fields]);
    field = tint === movement ? undefined : tint;
    const weights = (chosen().get("at") ?? "").split("_");
    sliders.forEach((slider, m) => (slider.value = +weights[m] || 0));
    const plainer = menu(
      "texture",
      model.detail
        ? [
            ["scan", "A typical scan's"],
            ["none", "None"],
          ]
        : [],
    );
    move(plainer ? null : model.detail);
  };
  byId("reset").onclick = () => choose({ at: null });
  return { keys: ["part", "at", "tint", "texture"], draw };
}

function showQuality({ title, shares, quality }) {
  const bars = {
    type: "bar",
    x: shares.map((_, i) => i + 1),
    y: shares.map((share) => 100 * share),
  };
  chart("variance", `${title}: variance by mode`, [bars], {
    xaxis: countAxis("Mode", shares.length),
    yaxis: axis("Share of the variance (%)"),
  });
  byId("quality").hidden = !quality.modes.length;
  for (const name of quality.modes.length ? ["compactness", "generalisation", "specificity"] : []) {
    const error_y = { array: quality[`${name}_error`], thickness: 1, width: 2 };
    chart(
      name,
      `${title}: ${name}`,
      [{ x: quality.modes, y: quality[name], error_y, mode: "lines+markers" }],
      {
        xaxis: countAxis("Number of modes", quality.modes.length),
        yaxis: axis(`RMS distance (${data.unit})`, { rangemode: "tozero" }),
      },
    );
  }
}

function scoreSection() {
  const draw = () => {
    const { title, scores, shares, ids, newcomers } = currentModel();
    if (!scores.length) return;
    const modes = scores.map((_, m) => [m + 1, `Mode ${m + 1}`]);
    const [across, up] = [menu("across", modes), menu("up", modes, Math.min(1, modes.length - 1))];
    const columns = data.newcomers ? [] : data.columns;
    const first = columns.findIndex(({ name }) => name === data.category);
    const column =
      columns[
        menu(
          "colour",
          [["", "One colour"], ...columns.map(({ name }) => [name, `By ${name}`])],
          first + 1,
        ) - 1
      ];
    let traces = subjectTraces({ x: scores[across], y: scores[up], ids }, column);
    if (data.newcomers) {
      const marker = { color: data.colours.categories[5], size: 10, symbol: "diamond" };
      traces = [
        {
          x: scores[across],
          y: scores[up],
          name: "cohort",
          mode: "markers",
          marker: { color: data.colours.grey },
        },
        ...subjectTraces({ x: newcomers[across], y: newcomers[up], ids }, null, {
          name: "new",
          marker,
        }),
      ];
    }
    const [xaxis, yaxis] = [across, up].map((m) =>
      axis(`Mode ${m + 1}, ${(100 * shares[m]).toFixed(1)}% (standard deviations)`),
    );
    chart("scores", `${title}: scores`, traces, {
      xaxis,
      yaxis,
      showlegend: Boolean(data.newcomers),
      ...legendOf(column),
    });
  };
  return { keys: ["part", "across", "up", "colour"], draw };
}
