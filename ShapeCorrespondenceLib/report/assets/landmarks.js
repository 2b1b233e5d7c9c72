// One landmark on every subject.

const PAGE = 24;

function landmarkSection() {
  const viewer = new Viewer("landmark-shape"),
    { names, fits } = data.subjects;
  const draw = () => {
    const index = menu(
        "landmark",
        names.map((name) => [name]),
        0,
        ["page"],
      ),
      name = names[index];
    const all = fits
      .flatMap((fit, place) =>
        fit ? { ...subjectMarks(fit)[index], fit, id: data.ids[place] } : [],
      )
      .filter(({ point }) => Number.isFinite(point[0]))
      .map((mark) => ({
        ...mark,
        own: mark.point,
        point: mark.point.map((x) => x / mark.fit.size),
      }));
    const usual = [0, 1, 2].map(
      (a) => all.map(({ point }) => point[a]).sort((x, y) => x - y)[all.length >> 1],
    );
    for (const mark of all) {
      mark.away = Math.hypot(...minus(mark.point, usual));
      mark.text = `${mark.id}: ${mark.origin}; ${rounded(mark.away)} ${data.unit} from the median`;
      Object.assign(mark, { always: true, open: () => reveal("subject", mark.id) });
    }
    all.sort((a, b) => b.doubtful - a.doubtful || b.away - a.away);
    const points = pointsOf(base.points);
    const nearest = least([...points.keys()], (i) => Math.hypot(...minus(points[i], usual)));
    const facing = pointAt(base.normals, nearest);
    const sides = data.views
      .map((_, i) => i)
      .sort((a, b) => dot(data.views[b].axes[2], facing) - dot(data.views[a].axes[2], facing));
    viewer.side = sides[0];
    viewer.show({
      title: `${name} on ${all.length} subjects, aligned and scaled to the mean`,
      frame: name,
      shape: base,
      marks: all,
    });

    const pages = Array.from({ length: Math.ceil(all.length / PAGE) }, (_, i) => [
      i + 1,
      `${i * PAGE + 1} to ${Math.min((i + 1) * PAGE, all.length)}`,
    ]);
    const page = menu("page", pages);
    byId("gallery").replaceChildren(
      ...all
        .slice(page * PAGE, (page + 1) * PAGE)
        .map((mark) =>
          make(
            "button",
            { type: "button", title: mark.text, onclick: mark.open },
            thumbnail(mark, facing, base.parts?.[nearest]),
            mark.id,
            make(
              "span",
              { className: "hint" },
              `${mark.origin.split(",")[0]}, ${rounded(mark.away)} ${data.unit} off`,
            ),
          ),
        ),
    );
  };
  return { keys: ["landmark", "page"], draw };
}

// A surface is seen close up, facing the landmark. Other shapes are seen whole.
function thumbnail(mark, facing, part) {
  const canvas = make("canvas"),
    side = 130,
    context = sized(canvas, side, side, 1.5);
  const scene = { shape: subjectShape(mark.fit).shape, marks: [{ ...mark, point: mark.own }] };
  let [pane] = arrange(scene, cameraFor(base, base.sides[0]), side, side);
  if (base.kind === "surface") {
    const right = direction(cross(Math.abs(facing[2]) > 0.9 ? [0, 1, 0] : [0, 0, 1], facing));
    const near = data.subjects.closeUp * mark.fit.size,
      shows = (i) => !part || base.parts[i] === part;
    pane = {
      ...pane,
      axes: [right, cross(facing, right), facing],
      centre: mark.own,
      zoom: side / 2 / near,
      near,
      shows,
      top: 0,
      height: side,
    };
  }
  paintPane(context, scene, pane, 1.5);
  return canvas;
}
