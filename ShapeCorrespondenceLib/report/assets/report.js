
// The report's figures and their controls.

function fill(id, labels, chosen = 0) {
  byId(id).replaceChildren(...labels.map((label, i) => new Option(label, i, false, i === chosen)));
}

function onChange(ids, redraw) {
  ids.forEach((id) => byId(id)?.addEventListener("change", redraw));
  redraw();
}

function showModel() {
  const sliders = [...document.querySelectorAll("input[type=range]")];
  const outward = (move) => mean[0].map((_, i) => move.reduce((sum, axis, a) => sum + axis[i] * normals[a][i], 0));
  const limit = 3 * largest(modes.map((mode) => largest(outward(mode))));
  const reach = mean.map((axis, a) => axis.map((_, i) => 3 * Math.hypot(...modes.map((mode) => mode[a][i]))));
  const redraw = () => {
    sliders.forEach((slider) => (slider.parentElement.querySelector("output").value = slider.value));
    const weights = sliders.map((slider) => slider.valueAsNumber);
    const move = mean.map((axis, a) =>
      axis.map((_, i) => weights.reduce((sum, weight, m) => sum + weight * modes[m][a][i], 0)));
    const points = mean.map((axis, a) => axis.map((x, i) => x + move[a][i]));
    drawShape("model", points, outward(move), { label: `Outward from the mean (${data.unit})`, limit, reach });
  };
  sliders.forEach((slider) => slider.addEventListener("input", redraw));
  byId("reset")?.addEventListener("click", () => {
    sliders.forEach((slider) => (slider.value = 0));
    redraw();
  });
  redraw();
}

const modeAxis = (text, count) => titled(text, count < 8 ? { dtick: 1 } : {});

function showVariance() {
  const bars = { type: "bar", x: data.shares.map((_, i) => i + 1), y: data.shares.map((share) => 100 * share) };
  draw("variance", [bars], { xaxis: modeAxis("Mode", bars.x.length), yaxis: titled("Share of the variance (%)") });
}

function showQuality() {
  const x = data.quality.modes;
  for (const name of ["compactness", "generalisation", "specificity"]) {
    const error_y = { array: data.quality[`${name}_error`], thickness: 1, width: 2 };
    draw(name, [{ x, y: data.quality[name], error_y, mode: "lines+markers" }], {
      xaxis: modeAxis("Number of modes", x.length),
      yaxis: titled(`RMS distance (${data.unit})`, { rangemode: "tozero" }),
    });
  }
}

function showScores() {
  const names = data.scores.map((_, m) => `Mode ${m + 1}`);
  fill("across", names);
  fill("up", names, Math.min(1, names.length - 1));
  if (data.covariates) {
    const category = data.covariates.findIndex(({ levels }) => levels.length > 1);
    fill("colour", ["One colour", ...data.covariates.map(({ name }) => `By ${name}`)], category + 1);
  }
  onChange(["across", "up", "colour"], () => {
    const [across, up] = ["across", "up"].map((id) => byId(id).selectedIndex);
    const traces = scoreGroups().map(({ scores, ids, keep = () => true, ...style }) => ({
      x: scores[across].filter((_, i) => keep(i)),
      y: scores[up].filter((_, i) => keep(i)),
      text: ids?.filter((_, i) => keep(i)).map(plain),
      mode: "markers",
      hoverinfo: "text",
      ...style,
    }));
    const [xaxis, yaxis] = [across, up].map((m) => titled(`${names[m]} (standard deviations)`));
    draw("scores", traces, { xaxis, yaxis, showlegend: traces.some(({ name }) => name) });
  });
}

function scoreGroups() {
  const cohort = { scores: data.scores, ids: data.ids };
  if (data.newcomers) {
    const { scores, ids } = data.newcomers;
    const marker = { color: COLOURS[5], size: 10, symbol: "diamond" };
    return [{ ...cohort, name: "cohort", marker: { color: GREY } }, { scores, ids, name: "new", marker }];
  }
  const covariate = data.covariates[byId("colour").selectedIndex - 1];
  if (!covariate) return [{ ...cohort, marker: { size: 8 } }];
  const { name, levels, values } = covariate;
  const blank = { ...cohort, keep: (i) => values[i] === null, marker: { color: GREY, symbol: "x" } };
  if (levels.length) {
    const groups = levels.map((level, symbol) =>
      ({ ...cohort, name: plain(level), keep: (i) => values[i] === level, marker: { size: 8, symbol } }));
    return [...groups, { ...blank, name: "blank" }];
  }
  const colorbar = { title: { text: plain(name), side: "right" }, thickness: 14 };
  const marker = { size: 8, color: values.filter((value) => value !== null), colorscale: "Viridis", colorbar };
  return [{ ...cohort, keep: (i) => values[i] !== null, marker }, blank];
}

function showTests() {
  const chosen = () => data.maps[byId("test").selectedIndex];
  fill("test", data.maps.map(({ name }) => name));
  const choices = () => [...chosen().effects, ...chosen().rates];
  onChange(["test"], () => {
    fill("contrast", choices().map(({ label }) => label));
    // When the whole shape differs and no point does, the thresholded map would be blank.
    byId("threshold").value = chosen().diffuse ? "" : "p_fwe";
  });
  onChange(["test", "contrast", "threshold"], () => {
    const { label, values } = choices()[byId("contrast").selectedIndex];
    const untested = byId("contrast").selectedIndex >= chosen().effects.length;
    byId("threshold").disabled = untested;
    const effect = unpack(values);
    const threshold = untested ? "" : byId("threshold").value;
    const p = threshold ? decode(chosen().p[threshold], Float32Array) : effect.map(() => 0);
    const passes = (i) => p[i] <= Math.fround(0.05);
    drawShape("map", mean, effect.map((value, i) => (passes(i) ? value : 0)), { label, limit: largest(effect) });
    const count = effect.filter((_, i) => passes(i)).length;
    byId("shown").textContent = `${count} of ${effect.length} points are coloured. Red is outward, blue inward.`;
  });
}

function showNewcomers() {
  const { ids, distances, limits, maps } = data.newcomers;
  const order = ids.map((_, i) => i).sort((a, b) => distances[b] - distances[a]);
  const x = order.map((_, rank) => rank + 1);
  const dots = { x, y: order.map((i) => distances[i]), text: order.map((i) => plain(ids[i])), hoverinfo: "text+y" };
  const marker = { symbol: "line-ew-open", size: 14, color: COLOURS[5] };
  const traces = [
    { ...dots, name: "subject", mode: "markers" },
    { x, y: order.map((i) => limits[i]), name: "95% limit", mode: "markers", marker, hoverinfo: "y" },
  ];
  draw("distances", traces, {
    xaxis: modeAxis("Rank", x.length),
    yaxis: titled("Distance (1 = cohort's median)", { rangemode: "tozero" }),
    showlegend: true,
    legend: { orientation: "h", y: 1.12 },
  });
  fill("newcomer", maps.map(({ id }) => id));
  onChange(["newcomer"], () => {
    const values = unpack(maps[byId("newcomer").selectedIndex].values);
    drawShape("standard-scores", mean, values, { label: "Outward (standard deviations)", limit: 5 });
  });
}

if (byId("standard-scores")) showNewcomers();
if (byId("map")) showTests();
showModel();
if (byId("variance")) showVariance();
if (byId("scores")) showScores();
if (byId("compactness")) showQuality();
