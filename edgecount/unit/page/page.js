import * as attention from "./attention.js";
import { ask, hear, pause, press } from "./link.js";

const STATUS_EVERY_MS = 1000;
const LOST_AFTER_MS = 4000;
const PICTURE_EVERY_MS = 330;
const PICTURE_PATIENCE_MS = 4000;
const SURVEYS_EVERY_MS = 5000;
const DOUBLE_TAP_MS = 1500;
const NOTICE_MS = 12000;

const $ = (id) => document.getElementById(id);
const element = (tag, fields) => Object.assign(document.createElement(tag), fields);

let unit = null;
let heardMs = performance.now();
let isPressing = false;
let markedMs = -Infinity;
let noticeTimer = null;

// The next picture is asked for only when the last has come, so a slow link builds no queue.
// Asking for another gives up one that has stalled.
function addCamera(index) {
  const figure = $("camera").content.firstElementChild.cloneNode(true);
  const image = figure.querySelector("img");
  let timer = null;
  const after = (ms, isStale) => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (isStale) figure.classList.add("stale");
      load();
    }, ms);
  };
  const load = () => {
    if (!document.hidden) image.src = `/picture/${index}.jpg?${Date.now()}`;
    after(document.hidden ? PICTURE_EVERY_MS : PICTURE_PATIENCE_MS, true);
  };
  image.onload = () => {
    figure.classList.remove("stale");
    after(PICTURE_EVERY_MS, false);
  };
  image.onerror = () => after(PICTURE_EVERY_MS, true);
  load();
  return $("cameras").appendChild(figure);
}

// Children are kept while their keys are the same, or a tap could land on one that is replaced.
function keepList(list, keys, make) {
  if (list.dataset.keys === JSON.stringify(keys)) return;
  list.dataset.keys = JSON.stringify(keys);
  list.replaceChildren(...keys.map(make));
}

function barNow() {
  if (performance.now() - heardMs > LOST_AFTER_MS) {
    return { look: "lost", what: "No contact with the unit", advice: "Stop driving. Check its power, and this phone's Wi-Fi." };
  }
  if (!unit) return { look: "", what: "Connecting…" };
  const [alarm] = unit.alarms;
  if (alarm) return { look: alarm.passes ? "waiting" : "alarm", what: alarm.what, advice: alarm.do };
  if (unit.recording) return { look: "recording", what: unit.row ? `Recording row ${unit.row}` : "Recording" };
  return { look: "", what: unit.waiting_row ? `Not recording. Row ${unit.waiting_row} is next` : "Not recording" };
}

function showBar() {
  const { look, what, advice } = barNow();
  attention.sound(look === "alarm" || look === "lost" ? what : null);
  $("bar").className = look;
  $("state").textContent = what;
  $("advice").textContent = advice ?? "";
  $("alarm").hidden = !advice;
  $("silence").hidden = !attention.isAudible();
  const canPress = unit && look !== "lost" && !isPressing;
  $("start").disabled = !(canPress && unit.ready && !unit.recording);
  $("stop").disabled = !(canPress && unit.recording);
  $("next-row").disabled = !canPress || performance.now() - markedMs < DOUBLE_TAP_MS;
  $("undo-row").disabled = $("next-row").disabled;
  $("new-survey").disabled = !canPress;
  $("next-name").textContent = $("name").value.trim() || unit?.next_row || "";
}

function showCameras() {
  const counts = unit.cameras.map((camera, index) => {
    const figure = $("cameras").children[index] || addCamera(index);
    figure.querySelector("figcaption").textContent = `${camera.label}, ${Math.round(camera.fps)} fps`;
    const count = unit.recording ? camera.count : camera.in_view;
    return element("b", { className: "count", textContent: count?.toLocaleString() ?? "–" });
  });
  const what = element("small", { textContent: unit.recording ? "counted" : "in view" });
  $("counts").replaceChildren(...counts, ...(counts.length ? [what] : []));
}

function showProblems() {
  const problems = [
    ...unit.alarms.flatMap((alarm, index) => [index > 0 && `${alarm.what}. ${alarm.do}`, alarm.detail]),
    ...unit.warnings,
    ...unit.cameras.map(({ flaw, label }) => flaw === "blurred" && `The ${label}'s picture is blurred. Slow down.`),
    unit.throttled && "Heat is slowing the unit. Shade it.",
  ];
  keepList($("problems"), problems.filter(Boolean), (text) => element("li", { textContent: text }));
}

const lastRow = () => unit.waiting_row ?? unit.row;

function showRows() {
  keepList($("rows"), unit.rows, (row) => element("button", { textContent: row, onclick: () => rename(row) }));
  $("rows-heading").hidden = !unit.rows.length;
  $("undo-row").hidden = lastRow() === null;
  $("undo-row").textContent = `Undo row ${lastRow()}`;
}

function show(status) {
  if (!hear(status)) return;
  [unit, heardMs] = [status, performance.now()];
  showBar();
  showCameras();
  showProblems();
  showRows();
  $("gps").textContent = { gps: "fix", dgps: "DGPS", rtk: "RTK" }[unit.gps] || unit.gps || "none";
  $("heat").textContent = unit.hottest_c === null ? "unknown" : `${Math.round(unit.hottest_c)} °C`;
  $("disk").textContent = `${unit.free_gb} GB`;
  $("engine").textContent = unit.engine ?? "none yet";
  $("survey").textContent = `in use: ${unit.survey}`;
}

function describe({ started_utc_s: startedS, rows, count, mb }) {
  if (rows === null) return `It cannot be read. ${mb} MB`;
  const style = { dateStyle: "medium", timeStyle: "short" };
  const date = startedS === null ? "No date" : new Date(1000 * startedS).toLocaleString([], style);
  const named = rows.length > 1 ? `${rows.length} rows, ${rows[0]} to ${rows.at(-1)}` : `row ${rows[0]}`;
  return `${date} · ${rows.length ? named : "no rows marked"} · ${count.toLocaleString()} counted · ${mb} MB`;
}

async function showSurveys() {
  const answer = $("shelf").open && await ask("/surveys", { patienceMs: 30000 });
  if (answer.status !== 200) return;
  const { surveys } = answer.body;
  keepList($("surveys"), surveys.map(({ name }) => name), (name) => {
    const item = element("li");
    item.append(element("a", { href: `/surveys/${name}`, download: name }), element("small"));
    return item;
  });
  surveys.forEach((survey, index) => {
    const item = $("surveys").children[index];
    item.className = survey.in_use ? "in-use" : "";
    item.firstChild.textContent = survey.in_use ? `${survey.name}, in use` : survey.name;
    item.lastChild.textContent = describe(survey);
  });
}

function notice(text, lasts = false) {
  clearTimeout(noticeTimer);
  $("pressing").textContent = text ?? "";
  $("pressing").hidden = !text;
  if (text && !lasts) noticeTimer = setTimeout(notice, NOTICE_MS);
}

// Returns whether the unit did it.
async function send(button, fields = {}) {
  if (isPressing) return false;
  isPressing = true;
  notice(null);
  showBar();
  const doubt = () => notice("The unit has not answered that press yet. Still trying…", true);
  const slow = setTimeout(doubt, 1000);
  const refusal = await press(button, fields, show, doubt);
  clearTimeout(slow);
  isPressing = false;
  notice(refusal);
  if (refusal) navigator.vibrate?.(600);
  showBar();
  return !refusal;
}

function rename(row) {
  const name = prompt(`A new name for row ${row}`, row);
  if (name !== null && name !== row) send("rename-row", { row, name });
}

async function markRow() {
  const name = $("name").value.trim().replace(/\s+/g, " ");
  const isDone = unit.rows.some((row) => row.toLowerCase() === name.toLowerCase());
  if (isDone && !confirm(`Row ${name} is done already, and the report counts only one drive along it. Drive it again?`)) return false;
  if (!await send("next-row", { name })) return false;
  $("name").value = "";
  markedMs = performance.now();
  showBar();
  return true;
}

$("start").onclick = async () => {
  if (!$("name").value.trim() || await markRow()) send("start");
};
$("stop").onclick = () => send("stop");
$("next-row").onclick = markRow;
$("undo-row").onclick = () => {
  const row = lastRow();
  if (unit.waiting_row || confirm(`Undo row ${row}? Its fruit goes to the row before.`)) send("undo-row", { row });
};
$("new-survey").onclick = async () => {
  if (!confirm("Close this survey and begin another?") || !await send("new-survey")) return;
  notice(`${unit.survey} is in use now, and is empty.`);
  showSurveys();
};
$("silence").onclick = () => {
  attention.silence();
  showBar();
};
$("name").oninput = showBar;
$("shelf").ontoggle = showSurveys;
attention.prepare($("awake"), () => { $("arm").hidden = true; });
setInterval(showBar, 250);

async function repeat(everyMs, job) {
  for (;; await pause(everyMs)) await job();
}
repeat(SURVEYS_EVERY_MS, showSurveys);
repeat(STATUS_EVERY_MS, async () => {
  const answer = await ask("/status");
  if (answer.status === 200) show(answer.body);
});
