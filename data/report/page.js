// Draws each attempt's memory chart and job lanes from the data that src/report/page_data.c wrote.
// Times are in ms and sizes in KiB. Names only ever reach the page through textContent.
"use strict";

const MIB = 1024;
const GIB = 1024 * MIB;
const FIRST_LANES = 40;
const MORE_LANES = 500;
const AXIS_HEIGHT = 20;
const TOP_MARGIN = 16;
const LEAST_DRAG = 8;
const TIME_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200,
                    21600, 43200, 86400].map(seconds => seconds * 1000);

// Labels

function sizeLabel(kib) {
  if (kib >= GIB) return `${(kib / GIB).toFixed(1)} GiB`;
  return kib >= MIB ? `${Math.floor(kib / MIB)} MiB` : `${kib} KiB`;
}

function timeLabel(ms) {
  const seconds = Math.floor(ms / 1000), minutes = Math.floor(seconds / 60);
  const pair = (large, unit, small, smallUnit) =>
    `${large} ${unit}` + (small ? ` ${small} ${smallUnit}` : "");
  if (minutes >= 60) return pair(Math.floor(minutes / 60), "h", minutes % 60, "min");
  if (minutes >= 1) return pair(minutes, "min", seconds % 60, "s");
  return `${Number((ms / 1000).toFixed(ms < 1000 ? 2 : 1))} s`;
}

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// The data

const greatest = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), 0);

function readSample([at, build, headroom, swapped, running, held, paused]) {
  return {at, build, available: build + headroom, swapped, running, held, paused};
}

function readJob([name, peak, cpu, evictions, kills, ...rows]) {
  const spans = rows.map(([phase, start, end]) => ({phase, start, end}));
  const spent = {running: 0, held: 0, paused: 0, lost: 0, failed: 0};
  for (const span of spans) spent[span.phase] += span.end - span.start;
  return {
    name, peak, cpu, evictions, kills, spans, spent,
    start: spans.length ? spans[0].start : 0,
    end: greatest(spans, span => span.end),
    ran: spent.running + spent.failed,
    waited: spent.held + spent.paused,
  };
}

function readAttempt(script) {
  const data = JSON.parse(script.textContent);
  const samples = data.samples.map(readSample), jobs = data.jobs.map(readJob);
  const duration = Math.max(1, data.duration, greatest(samples, sample => sample.at),
                            greatest(jobs, job => job.end));
  return {samples, jobs, duration};
}

// The memory chart

function addShape(svg, tag, attributes, text = "") {
  const shape = document.createElementNS(svg.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  svg.append(shape);
}

// The samples in view, with one more on each side so that the lines reach the edges.
function samplesWithin(samples, range) {
  return samples.filter((_, i) => (i + 1 === samples.length || samples[i + 1].at >= range.start) &&
                                  (i === 0 || samples[i - 1].at <= range.end));
}

// One point for each pixel, keeping the worst: a night's samples must not hide a peak.
function tracePoints(samples, scale, value, worst) {
  const columns = new Map();
  for (const sample of samples) {
    const x = Math.round(scale.x(sample.at));
    columns.set(x, columns.has(x) ? worst(columns.get(x), value(sample)) : value(sample));
  }
  return [...columns].map(([x, kib]) => [x, scale.y(kib).toFixed(1)]);
}

function drawArea(svg, points, floor, series) {
  const corners = [[points[0][0], floor], ...points, [points[points.length - 1][0], floor]];
  addShape(svg, "polygon", {class: `area ${series}`, points: corners.join(" ")});
  addShape(svg, "polyline", {class: `edge ${series}`, points: points.join(" ")});
}

function drawTimeAxis(svg, scale, range) {
  const least = (range.end - range.start) * 85 / scale.width;
  const step = TIME_STEPS.find(candidate => candidate >= least) || least;
  for (let at = Math.ceil(range.start / step) * step; scale.x(at) < scale.width - 30; at += step) {
    const x = scale.x(at);
    addShape(svg, "line", {class: "grid", x1: x, x2: x, y1: scale.floor, y2: scale.floor + 5});
    addShape(svg, "text", {x, y: scale.floor + 17, "text-anchor": x < 30 ? "start" : "middle"},
             timeLabel(at));
  }
}

function drawSizeAxis(svg, scale, top) {
  const step = Math.max(MIB, 2 ** Math.ceil(Math.log2(top / 5)));
  for (let kib = 0; kib <= top; kib += step) {
    const y = Math.round(scale.y(kib)) + 0.5;
    addShape(svg, "line", {class: "grid", x1: 0, x2: scale.width, y1: y, y2: y});
    if (kib > 0) addShape(svg, "text", {x: 0, y: y - 4}, sizeLabel(kib));
  }
}

// A mark along the top for the end of each try that was lost.
function drawLosses(svg, scale, jobs) {
  const ends = jobs.flatMap(job => job.spans.filter(
    (span, i) => span.phase === "held" && i > 0 && job.spans[i - 1].phase !== "held"));
  for (const x of new Set(ends.map(span => Math.round(scale.x(span.start)))))
    addShape(svg, "path", {class: "lost", d: `M${x - 4} 0h8l-4 7z`});
}

function drawMemory(view) {
  const {attempt, range, find} = view, svg = find("svg");
  const samples = samplesWithin(attempt.samples, range);
  const peak = Math.max(MIB, greatest(attempt.samples, sample => sample.build + sample.swapped));
  const hasSwap = attempt.samples.some(sample => sample.swapped > 0);
  // A limit far above the build would flatten it, and tells nothing.
  const hasLimit = attempt.samples.some(sample => sample.available <= 2 * peak);
  const limit = hasLimit ? Math.min(2 * peak, greatest(attempt.samples, s => s.available)) : 0;
  const top = Math.max(peak, limit);

  const {width, height} = svg.getBoundingClientRect(), floor = height - AXIS_HEIGHT;
  const scale = {
    width, floor,
    x: at => (at - range.start) / (range.end - range.start) * width,
    y: kib => floor - kib / top * (floor - TOP_MARGIN),
  };
  const points = (value, worst) => tracePoints(samples, scale, value, worst);

  svg.textContent = "";
  if (hasSwap) drawArea(svg, points(s => s.build + s.swapped, Math.max), floor, "swapped");
  drawArea(svg, points(s => s.build, Math.max), floor, "build");
  if (hasLimit)
    addShape(svg, "polyline",
             {class: "edge available", points: points(s => s.available, Math.min).join(" ")});
  drawSizeAxis(svg, scale, top);
  drawTimeAxis(svg, scale, range);
  drawLosses(svg, scale, attempt.jobs);
  find(".legend .swapped").hidden = !hasSwap;
  find(".legend .available").hidden = !hasLimit;
}

function describeSample(sample) {
  return [
    `At ${timeLabel(sample.at)}`,
    `${sizeLabel(sample.build)} of ${sizeLabel(sample.available)}`,
    sample.swapped && `${sizeLabel(sample.swapped)} in swap`,
    ["running", "held", "paused"].filter(state => sample[state])
      .map(state => `${sample[state]} ${state}`).join(", "),
  ].filter(Boolean).join("\n");
}

// Pointing reads a sample out, and dragging zooms.
function followPointer(view) {
  const plot = view.find(".plot"), selection = view.find(".selection"), readout = view.find("output");
  const place = event =>
    Math.min(Math.max(event.clientX - plot.getBoundingClientRect().left, 0), plot.clientWidth);
  const timeAt = x => view.range.start + x / plot.clientWidth * (view.range.end - view.range.start);
  let anchor = null;

  function point(event) {
    const x = place(event), from = anchor === null ? x : anchor, at = timeAt(x);
    const nearest = view.attempt.samples.reduce(
      (best, sample) => Math.abs(sample.at - at) < Math.abs(best.at - at) ? sample : best);
    selection.hidden = readout.hidden = false;
    selection.style.left = `${Math.min(from, x)}px`;
    selection.style.width = `${Math.abs(x - from)}px`;
    readout.textContent = describeSample(nearest);
    const left = x > plot.clientWidth / 2 ? x - readout.offsetWidth - 10 : x + 10;
    readout.style.left = `${left}px`;
  }

  function leave() {
    anchor = null;
    selection.hidden = readout.hidden = true;
  }

  plot.onpointermove = point;
  plot.onpointerleave = plot.onpointercancel = leave;
  plot.onpointerdown = event => {
    anchor = place(event);
    plot.setPointerCapture(event.pointerId);
    point(event);
  };
  plot.onpointerup = event => {
    const x = place(event);
    if (anchor !== null && Math.abs(x - anchor) >= LEAST_DRAG)
      zoom(view, timeAt(Math.min(anchor, x)), timeAt(Math.max(anchor, x)));
    leave();
  };
}

// The lanes

function describeJob(job) {
  return [
    `Arrived at ${timeLabel(job.start)}`,
    `${job.spent.failed ? "failed after" : "ran for"} ${timeLabel(job.ran)}`,
    job.cpu && `${timeLabel(job.cpu)} of CPU`,
    job.spent.held && `held for ${timeLabel(job.spent.held)}`,
    job.spent.paused && `paused for ${timeLabel(job.spent.paused)}`,
    job.evictions && counted(job.evictions, "eviction"),
    job.kills && counted(job.kills, "kernel kill"),
    job.spent.lost && `${timeLabel(job.spent.lost)} lost`,
  ].filter(Boolean).join(" · ");
}

const cloneTemplate = id => document.getElementById(id).content.cloneNode(true);
const overlaps = (a, b) => a.start <= b.end && b.start <= a.end;

function makeBar(span, range) {
  const share = at => Math.min(Math.max((at - range.start) / (range.end - range.start), 0), 1) * 100;
  const bar = document.createElement("i");
  bar.className = span.phase;
  bar.title = `${span.phase}, ${timeLabel(span.end - span.start)}`;
  bar.style.left = `${share(span.start)}%`;
  bar.style.width = `${share(span.end) - share(span.start)}%`;
  return bar;
}

function makeLane(job, range) {
  const lane = cloneTemplate("lane"), find = selector => lane.querySelector(selector);
  find(".name").textContent = job.name.slice(job.name.lastIndexOf("/") + 1);
  find(".name").title = find("code").textContent = job.name;
  find(".peak").textContent = job.peak ? sizeLabel(job.peak) : "";
  find("p span").textContent = describeJob(job);
  // Every job asks at the gate, and an answer that came at once is no hold.
  for (const span of job.spans)
    if (overlaps(span, range) && (span.phase !== "held" || span.end - span.start >= 20))
      find(".bars").append(makeBar(span, range));
  return lane;
}

function drawLanes(view) {
  const {attempt, range, find} = view;
  const wanted = find("input").value.trim().toLowerCase(), order = find("select").value;
  const jobs = attempt.jobs
    .filter(job => overlaps(job, range) && job.name.toLowerCase().includes(wanted))
    .sort((a, b) => order === "start" ? a.start - b.start : b[order] - a[order]);
  const shown = jobs.slice(0, view.laneCount);

  find(".lanes").textContent = "";
  for (const job of shown) find(".lanes").append(makeLane(job, range));
  find(".more").hidden = shown.length === attempt.jobs.length;
  find(".more span").textContent = `${shown.length} of ${counted(attempt.jobs.length, "job")}`;
  find(".more button").hidden = shown.length === jobs.length;
}

function showLanes(view, count) {
  view.laneCount = count;
  drawLanes(view);
}

// Both together

function zoom(view, start, end) {
  view.range = {start, end: Math.max(end, start + 1)};
  view.find(".zoom button").hidden = end - start >= view.attempt.duration;
  if (!view.find(".memory").hidden) drawMemory(view);
  showLanes(view, FIRST_LANES);
}

function addCharts(script) {
  const section = script.parentElement, find = selector => section.querySelector(selector);
  const attempt = readAttempt(script), view = {attempt, find};
  section.append(cloneTemplate("charts"));

  const phases = new Set(attempt.jobs.flatMap(job => job.spans.map(span => span.phase)));
  for (const key of section.querySelectorAll(".jobs .legend li"))
    key.hidden = !phases.has(key.className);
  find(".jobs").hidden = attempt.jobs.length === 0;
  find(".memory").hidden = find(".zoom").hidden = attempt.samples.length < 2;
  // The first few of thousands would be slivers in one corner.
  if (attempt.jobs.length > 2 * FIRST_LANES) find("select").value = "ran";

  find("input").oninput = find("select").onchange = () => showLanes(view, FIRST_LANES);
  find(".more button").onclick = () => showLanes(view, view.laneCount + MORE_LANES);
  find(".zoom button").onclick = () => zoom(view, 0, attempt.duration);
  zoom(view, 0, attempt.duration);
  if (!find(".memory").hidden) {
    followPointer(view);
    new ResizeObserver(() => drawMemory(view)).observe(find(".plot"));
  }
}

document.querySelectorAll("section > script").forEach(addCharts);
