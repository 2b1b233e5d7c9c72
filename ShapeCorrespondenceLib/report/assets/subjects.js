// Any one subject, with its landmarks.

const base = data.subjects && unpackAll(data.subjects.shape);
// Long names would hide the shape, so the landmarks are then numbered.
const numbered = data.subjects?.names.some((name) => name.length > 10);

// A subject is stored as its offsets from the mean at its own size.
function subjectShape({ size, offsets }) {
  const moves = unpack(offsets),
    ghost = base.points.map((x) => size * x);
  return { moves, ghost, shape: { ...base, points: ghost.map((x, i) => x + moves[i]) } };
}

function subjectMarks(fit) {
  const [points, radii] = [fit.marks, fit.radii].map(unpack),
    { names } = data.subjects;
  return names.map((name, i) => {
    const found = fit.found[i] === "1";
    const origin = !found ? "placed" : base.kind === "landmarks" ? "estimated" : "found";
    const error = radii[i] > 0 ? `, expected error ${rounded(radii[i])} ${data.unit}` : "";
    return {
      name,
      point: pointAt(points, i),
      found,
      doubtful: fit.doubtful.includes(i),
      origin: origin + error,
    };
  });
}

// The subject's row of the table, and its covariates.
function showFacts(id, row, fitted) {
  const headings = [...document.querySelectorAll("#subjects thead th")].slice(3);
  const [, status, message, ...cells] = row.children;
  byId("subject-title").replaceChildren(`${id} `, status.firstChild.cloneNode(true));
  byId("subject-message").textContent =
    message.textContent + (fitted ? "" : " It was not fitted, so there is no shape to show.");
  const facts = new Map(cells.map((cell, i) => [headings[i].textContent, cell.textContent]));
  for (const { name, levels, values } of data.columns) {
    if (name !== "side" && Object.hasOwn(values, id))
      facts.set(name, levels.length ? values[id] : rounded(values[id]));
  }
  const given = [...facts].filter(([, text]) => text);
  byId("subject-facts").replaceChildren(
    ...given.flatMap(([name, text]) => [make("dt", {}, name), make("dd", {}, text)]),
  );
}

function chosenColouring(fit, status) {
  const { fields, names } = data.subjects;
  const fromMean = {
    name: "outward",
    label: `Outward from the mean at this size (${data.unit})`,
    signed: true,
  };
  const colourings = [
    ...fields.filter(({ first }) => first),
    ...(base.kind === "landmarks" ? [] : [fromMean]),
    ...fields.filter(({ first }) => !first),
    { name: "plain", label: "Nothing" },
  ];
  // Colour would distract from the landmarks, unless it shows what is wrong with the subject.
  const bare = names.length && !colourings[0].first && (status === "ok" || fit?.doubtful.length);
  return menuOf("paint", colourings, bare ? colourings.length - 1 : 0);
}

function listMarks(marks) {
  const list = byId("subject-marks");
  const item = ({ name, point, origin, doubtful }) => {
    const state = Number.isNaN(point[0]) ? "missing" : origin;
    return make(
      "li",
      { className: doubtful ? "doubtful" : "" },
      `${name}: ${state}${doubtful ? "; in doubt" : ""}`,
    );
  };
  list.style.listStyle = numbered ? "decimal" : "none";
  list.replaceChildren(...marks.map(item));
  list.scrollTop = (list.querySelector(".doubtful")?.offsetTop ?? 0) - list.offsetTop;
}

// The values, with NaN where the subject has nothing. `missing` has a bit for each point.
function withMissing(values, missing, count) {
  if (!missing) return values;
  const bits = unpack(missing);
  return (values ?? new Float32Array(count)).map((value, i) =>
    bits[i >> 3] & (128 >> (i & 7)) ? NaN : value,
  );
}

function subjectScene(id, fit, message, { name, label, ...range }) {
  const { moves, ghost, shape } = subjectShape(fit);
  const own =
    name === "outward"
      ? outward(moves, base.normals)
      : fit.fields[name] && unpack(fit.fields[name]);
  const scale = own && scaleOf(label, own, range);
  const values = withMissing(own, fit.missing, moves.length / 3);
  const describe = (i) => {
    if (Number.isNaN(values[i])) return "No value: missing here";
    return scale ? `${label}: ${rounded(values[i])}` : "";
  };
  const marks = subjectMarks(fit).map((mark, i) => ({
    ...mark,
    always: mark.doubtful,
    label: numbered ? `${i + 1}` : mark.name,
    text: `${mark.name}: ${mark.origin}`,
    open: () => reveal("landmark", mark.name),
  }));
  const key = numbered
    ? `Landmarks: ${marks.map((mark) => `${mark.label} ${mark.name}`).join("; ")}.`
    : "";
  const curves = fit.curves.map(unpack).map(pointsOf);
  return {
    title: `Subject ${id}`,
    caption: `${message} ${key}`.trim(),
    frame: base,
    shape,
    ghost,
    marks,
    curves,
    values,
    scale,
    describe: values && describe,
  };
}

function subjectSection() {
  const viewer = new Viewer("subject-shape", "opposite");
  const rows = [...document.querySelectorAll("#subjects tbody tr")];
  const { fits } = data.subjects;
  const draw = () => {
    const place = menu(
      "subject",
      data.ids.map((id) => [id]),
      Math.max(fits.findIndex(Boolean), 0),
    );
    const [id, fit, row] = [data.ids[place], fits[place], rows[place]];
    const [, status, message] = [...row.children].map((cell) => cell.textContent);
    for (const other of rows) other.classList.toggle("current", other === row);
    showFacts(id, row, Boolean(fit));
    viewer.element.hidden = byId("subject-marks").hidden = !fit;
    const colouring = chosenColouring(fit, status);
    if (!fit) return;
    const scene = subjectScene(id, fit, message, colouring);
    listMarks(scene.marks);
    viewer.show(scene);
  };
  for (const [id, step] of [
    ["previous", -1],
    ["next", 1],
  ]) {
    byId(id).onclick = () =>
      choose({ subject: data.ids.at((byId("subject").selectedIndex + step) % data.ids.length) });
  }
  return { keys: ["subject", "paint"], draw };
}
