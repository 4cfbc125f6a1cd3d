"use strict";
const $ = (id) => document.getElementById(id);
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const element = (tag, fields) => Object.assign(document.createElement(tag), fields);
let refusal = null;
let surveysShown = "";

// The next picture is asked for only when the last has come, so a slow link builds no queue.
function addCamera(index) {
  const figure = $("camera").content.firstElementChild.cloneNode(true);
  const image = figure.querySelector("img");
  const load = () => document.hidden
    ? setTimeout(load, 500)
    : (image.src = `/picture/${index}.jpg?${Date.now()}`);
  image.onload = image.onerror = () => setTimeout(load, 330);
  load();
  return $("cameras").appendChild(figure);
}

function show(unit) {
  const problems = [...unit.problems, ...(refusal ? [refusal] : [])];
  $("state").className = unit.recording ? "recording" : "";
  $("state").textContent = unit.recording
    ? `Recording${unit.row ? ` row ${unit.row}` : ""}`
    : "Not recording";
  unit.cameras.forEach((camera, index) => {
    const figure = $("cameras").children[index] || addCamera(index);
    const count = unit.recording ? camera.count : camera.in_view;
    figure.querySelector(".count").textContent = count === null ? "–" : count.toLocaleString();
    figure.querySelector(".what").textContent = unit.recording ? "counted" : "in view";
    figure.querySelector("small").textContent = `${camera.label}, ${Math.round(camera.fps)} fps`;
    if (camera.flaw) problems.push(`The ${camera.label}'s picture is ${camera.flaw}.`);
  });
  if (unit.throttled) problems.push("Heat is slowing the unit. Shade it.");
  $("problems").replaceChildren(...problems.map((text) => element("li", { textContent: text })));
  $("gps").textContent = { gps: "fix", dgps: "DGPS", rtk: "RTK" }[unit.gps] || unit.gps || "none";
  $("heat").textContent = unit.hottest_c === null ? "unknown" : `${Math.round(unit.hottest_c)} °C`;
  $("disk").textContent = `${unit.free_gb} GB`;
  $("start").disabled = unit.recording;
  $("stop").disabled = $("next-row").disabled = !unit.recording;
  showSurveys(unit.surveys);
}

// Links are kept while the list is the same, or a tap could land on one that is being replaced.
function showSurveys(surveys) {
  const names = surveys.map((survey) => survey.name).join();
  if (names !== surveysShown) {
    surveysShown = names;
    $("surveys").replaceChildren(...surveys.map(({ name }) => {
      const item = element("li");
      item.append(element("a", { href: `/surveys/${name}` }));
      return item;
    }));
  }
  $("surveys").querySelectorAll("a").forEach((link, index) => {
    link.textContent = `${surveys[index].name}, ${surveys[index].mb} MB`;
  });
}

async function ask(path, options = {}) {
  try {
    const answer = await fetch(path, { signal: AbortSignal.timeout(options.method ? 25000 : 4000), ...options });
    if (answer.status === 401) location.assign("/sign-in");
    const unit = await answer.json();
    if (options.method) refusal = unit.error || null;
    if (answer.ok) show(unit);
  } catch {
    if (options.method) refusal = "That press did not reach the unit.";
    $("state").className = "lost";
    $("state").textContent = "No contact with the unit";
  }
}

for (const name of ["start", "stop", "next-row", "new-survey"]) {
  $(name).onclick = () => {
    if (name === "new-survey" && !confirm("Close this survey and begin another?")) return;
    const body = new URLSearchParams({ name: $("name").value });
    if (name === "next-row") $("name").value = "";
    $(name).disabled = name !== "new-survey";
    ask(`/${name}`, { method: "POST", headers: { "X-Edgecount": "1" }, body });
  };
}

(async () => {
  for (;; await pause(1000)) await ask("/status");
})();
