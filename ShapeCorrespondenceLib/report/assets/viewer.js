// A shape that the reader turns, by mouse, finger or keyboard, reads by hovering, and saves.

const UPRIGHT = [
  [1, 0, 0],
  [0, 1, 0],
  [0, 0, 1],
];
const SAVED = { width: 850, height: 640, ratio: 3 }; // 2,550 pixels are 216 mm at 300 dpi.
const transposed = (m) => m.map((_, a) => m.map((row) => row[a]));
const product = (m, n) => m.map((row) => transposed(n).map((column) => dot(row, column)));

function saveAs(href, title) {
  make("a", {
    href,
    download: `${title.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 80)}.png`,
  }).click();
}

function sized(canvas, width, height, ratio) {
  Object.assign(canvas, { width: Math.round(width * ratio), height: Math.round(height * ratio) });
  // Drawn in memory, where a printer can read it.
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.scale(ratio, ratio);
  context.fillStyle = "white";
  context.fillRect(0, 0, width, height);
  return context;
}

// A camera has the `sides` that it shows, the `turn` of the shape, a `zoom` over the size that
// fits, a `shift` of the centre, and the `part` that it shows alone, or 0.
function cameraFor(shape, side) {
  const [front] = shape.sides,
    back = front ^ 1; // Opposite sides are neighbours in data.views.
  const sides = { all: [0, 1, 2, 3, 4, 5], opposite: [front, back], square: shape.sides }[side] ?? [
    +side,
  ];
  return { sides: shape.flat ? [null] : sides, turn: UPRIGHT, zoom: 1, shift: [0, 0, 0], part: 0 };
}

// Panes at one scale, in the grid that shows the shape largest. The whole shape always fits,
// unless the reader zooms in. It keeps its size while it turns or changes, if it can.
function arrange(scene, camera, width, height) {
  const { points, parts } = scene.shape,
    shows = (i) => !camera.part || parts[i] === camera.part;
  const drawn = [points, scene.ghost, scene.arrows?.map((x, i) => x + points[i])]
    .filter(Boolean)
    .flatMap((own) => pointsOf(own).filter((_, i) => shows(i)))
    .concat(camera.part ? [] : (scene.marks ?? []).map((mark) => mark.point))
    .filter((point) => Number.isFinite(point[0]));
  const [low, high] = [Math.min, Math.max].map((end) =>
    [0, 1, 2].map((a) => drawn.reduce((x, point) => end(x, point[a]), drawn[0][a])),
  );
  camera.middle ??= mix(low, high, 0.5);
  const { middle } = camera,
    length = Math.max(...minus(high, low));
  const panes = camera.sides.map((side) => {
    const axes = product(side === null ? scene.shape.flat : data.views[side].axes, camera.turn);
    const nearest = least(data.views, (view) => -dot(view.axes[2], axes[2]));
    const name =
      side === null
        ? ""
        : dot(nearest.axes[2], axes[2]) > 0.9999
          ? nearest.name
          : `Near ${nearest.name.toLowerCase()}`;
    const reach = [0, 1].map((a) =>
      drawn.reduce(
        (most, point) => Math.max(most, Math.abs(dot(point, axes[a]) - dot(middle, axes[a]))),
        1e-6 * length,
      ),
    );
    return { axes, name, reach, shows, length, centre: middle.map((x, a) => x + camera.shift[a]) };
  });
  const head = panes[0].name ? 18 : 0,
    pad = scene.marks?.some((mark) => mark.label) ? 20 : 8;
  const fit = (columns) =>
    Math.min(
      ...panes.flatMap(({ reach }) => [
        Math.max(width / columns / 2 - pad, 4) / reach[0],
        Math.max(((height * columns) / panes.length - head) / 2 - pad, 4) / reach[1],
      ]),
    );
  const even = [1, 2, 3, 6].filter((n) => panes.length % n === 0);
  camera.columns ??= least(even, (n) => -fit(n));
  const { columns } = camera;
  camera.fitted = Math.min(camera.fitted ?? fit(columns) / (scene.room ?? 1), fit(columns));
  const [wide, tall] = [width / columns, (height * columns) / panes.length];
  return panes.map((pane, i) => ({
    ...pane,
    zoom: camera.fitted * camera.zoom,
    left: (i % columns) * wide,
    top: Math.floor(i / columns) * tall + head,
    width: wide,
    height: tall - head,
  }));
}

function paintScene(canvas, scene, camera, { width, height, ratio }, titled) {
  const context = sized(canvas, width, height, ratio);
  const title =
    scene.title + (camera.part ? ` (only ${scene.shape.partNames[camera.part - 1]} is drawn)` : "");
  const [head, foot] = [
    [title, 17],
    [scene.caption ?? "", 12],
  ].map(([text, size]) => (titled && text ? wrapped(context, text, size, width - 16) : []));
  head.forEach((line, row) => write(context, line, 8, 18 + 22 * row, { size: 17, align: "left" }));
  foot.forEach((line, row) =>
    write(context, line, 8, height - 16 * (foot.length - row) + 4, { align: "left" }),
  );
  const top = head.length ? 22 * head.length + 14 : 0,
    bottom = height - 16 * foot.length - keyHeight(context, scene, width);
  const panes = arrange(scene, camera, width, bottom - top).map((pane) => ({
    ...pane,
    top: pane.top + top,
  }));
  panes.forEach((pane) =>
    write(context, pane.name, pane.left + pane.width / 2, pane.top - 9, { most: pane.width - 4 }),
  );
  paintKey(context, scene, width, bottom, panes[0].zoom);
  return panes.map((pane) => paintPane(context, scene, pane, ratio));
}

class Viewer {
  // `side` is what it opens with: "all" six, the widest with its "opposite", or two "square" on.
  constructor(id, side) {
    Object.assign(this, { side, element: Object.assign(byId(id), { viewer: this }) });
    const button = (text, title, onclick) =>
      make("button", { type: "button", title, ariaLabel: title, onclick }, text);
    this.views = make(
      "select",
      { ariaLabel: "Seen from", autocomplete: "off", onchange: () => this.reset(this.views.value) },
      new Option("Six sides", "all"),
      new Option("Opposite sides", "opposite"),
      new Option("At right angles", "square"),
      ...data.views.map(({ name }, i) => new Option(name, i)),
    );
    this.parts = make("select", {
      ariaLabel: "Structure shown",
      autocomplete: "off",
      onchange: () => this.reset(this.views.value),
    });
    this.canvas = make("canvas", { tabIndex: 0, role: "img" });
    this.tip = make("div", { className: "tip", hidden: true });
    const tools = make(
      "div",
      { className: "tools" },
      this.views,
      this.parts,
      button("+", "Zoom in", () => this.magnify(1.4)),
      button("−", "Zoom out", () => this.magnify(1 / 1.4)),
      button("Reset view", "Reset view", () => this.reset()),
      button("Save image", "Save image", () => this.save()),
    );
    this.element.append(tools, make("div", { className: "stage" }, this.canvas, this.tip));
    this.listen();
    new ResizeObserver(
      () => this.scene && this.canvas.parentElement.clientWidth !== this.width && this.refit(),
    ).observe(this.element);
  }

  // The view stays if the new scene has the same `frame`, and its size too if it is `steady`. A new
  // frame opens with the scene's `part` alone, if it names one.
  show(scene) {
    const same = this.scene?.frame === scene.frame;
    this.scene = scene;
    this.canvas.ariaLabel = `${scene.title}. Arrow keys turn it, or with Shift move it; plus and minus zoom; Home resets.`;
    if (same) return scene.steady ? this.draw() : this.refit();
    this.views.hidden = Boolean(scene.shape.flat);
    this.parts.hidden = !scene.shape.parts;
    this.parts.replaceChildren(
      new Option("All structures", 0),
      ...(scene.shape.partNames ?? []).map((name, i) => new Option(name, i + 1)),
    );
    this.parts.value = scene.part ?? 0;
    this.reset();
  }

  // Dots hide nothing, so two sides show all of them.
  reset(side = this.scene.shape.kind === "surface" ? this.side : "square") {
    this.views.value = side;
    this.camera = { ...cameraFor(this.scene.shape, side), part: +this.parts.value };
    this.draw();
  }

  refit() {
    this.camera = { ...this.camera, fitted: undefined, columns: undefined, middle: undefined };
    this.draw();
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.canvas.parentElement;
    this.width = width;
    this.tip.hidden = true;
    if (!width) return;
    this.panes = paintScene(
      this.canvas,
      (this.dragging && this.scene.rough) || this.scene,
      this.camera,
      { width, height, ratio: this.dragging ? 1 : 2 },
      false,
    );
    this.ondraw?.();
  }

  picture() {
    const canvas = make("canvas");
    paintScene(
      canvas,
      this.scene,
      { ...this.camera, fitted: undefined, columns: undefined },
      SAVED,
      true,
    );
    return canvas;
  }

  save() {
    saveAs(this.picture().toDataURL(), this.scene.title);
  }

  magnify(factor) {
    this.camera.zoom = clamp(this.camera.zoom * factor, 1, 30);
    if (this.camera.zoom === 1) this.camera.shift = [0, 0, 0];
    this.draw();
  }

  // Turns the shape, or moves it, as if dragged by some pixels in a pane.
  drag(pane, right, down, moving) {
    const { camera } = this,
      { axes } = this.panes[pane];
    if (moving || this.scene.shape.flat) {
      camera.shift = camera.shift.map(
        (x, a) => x + (down * axes[1][a] - right * axes[0][a]) / this.panes[pane].zoom,
      );
    } else {
      const [c, s, d, t] = [right, down].flatMap((pixels) => [
        Math.cos(pixels / 100),
        Math.sin(pixels / 100),
      ]);
      const turn = product(
        [
          [1, 0, 0],
          [0, d, -t],
          [0, t, d],
        ],
        [
          [c, 0, s],
          [0, 1, 0],
          [-s, 0, c],
        ],
      );
      const side = data.views[camera.sides[pane]].axes;
      camera.turn = product(transposed(side), product(turn, product(side, camera.turn)));
    }
    this.draw();
  }

  // The pane at a place on the canvas, and the mark or the point that lies there.
  under({ offsetX, offsetY }) {
    const [x, y] = [offsetX, offsetY].map((at) => (at * this.width) / this.canvas.clientWidth);
    const pane = Math.max(
      this.panes.findIndex(
        ({ left, top, width, height }) => x >= left && x < left + width && y < top + height,
      ),
      0,
    );
    const { left, top, marks, pick } = this.panes[pane];
    const away = ({ at }) => Math.hypot(at[0] - x + left, at[1] - y + top);
    const [mark] = marks.filter((one) => away(one) < 8).sort((a, b) => away(a) - away(b));
    return { pane, mark, point: pick(x - left, y - top) };
  }

  hover(event) {
    const { mark, point } = this.under(event),
      { canvas, tip } = this;
    tip.textContent = mark?.text ?? (point < 0 ? "" : (this.scene.describe?.(point) ?? ""));
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.max(Math.min(event.offsetX + 14, canvas.clientWidth - tip.offsetWidth), 0)}px`;
    tip.style.top = `${event.offsetY + 18}px`;
  }

  listen() {
    const { canvas } = this;
    let held = null;
    canvas.onpointerdown = (event) => {
      held = { ...this.under(event), x: event.clientX, y: event.clientY, still: true };
      canvas.setPointerCapture(event.pointerId);
      this.hover(event);
    };
    canvas.onpointermove = (event) => {
      if (!held) return this.hover(event);
      if (held.still && Math.hypot(event.clientX - held.x, event.clientY - held.y) < 3) return;
      this.dragging = true; // Coarser, to keep up with the pointer.
      this.drag(
        held.pane,
        event.clientX - held.x,
        event.clientY - held.y,
        event.shiftKey || event.buttons > 1,
      );
      Object.assign(held, { x: event.clientX, y: event.clientY, still: false });
    };
    canvas.onpointerup = canvas.onpointercancel = ({ type }) => {
      if (held?.still && type === "pointerup") held.mark?.open?.();
      held = null;
      if (!this.dragging) return;
      this.dragging = false;
      this.draw();
    };
    canvas.onpointerleave = (event) => (this.tip.hidden ||= event.pointerType === "mouse");
    canvas.ondblclick = (event) =>
      this.panes.length > 1 && this.reset(this.camera.sides[this.under(event).pane]);
    canvas.onwheel = (event) => {
      if (document.activeElement !== canvas && !event.ctrlKey) return; // The page scrolls.
      event.preventDefault();
      this.magnify(Math.exp(-event.deltaY / 400));
    };
    canvas.onkeydown = (event) => {
      const step = 100 * (Math.PI / 12),
        drag = (right, down) => () => this.drag(0, right * step, down * step, event.shiftKey);
      const zoomIn = () => this.magnify(1.4);
      const action = {
        ArrowLeft: drag(-1, 0),
        ArrowRight: drag(1, 0),
        ArrowUp: drag(0, -1),
        ArrowDown: drag(0, 1),
        "+": zoomIn,
        "=": zoomIn,
        "-": () => this.magnify(1 / 1.4),
        Home: () => this.reset(),
      }[event.key];
      if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      action();
    };
  }
}
