"use strict";
const PAGE = 200;
const trials = [...document.querySelectorAll("details.trial")];
const filters = document.getElementById("filters");
const more = document.getElementById("more");
const keys = ["agent", "scenario", "outcome"];
let limit = PAGE;

function show() {
  const wanted = keys.map((key) => [key, filters.elements[key].value]).filter(([, value]) => value);
  let fitting = 0;
  for (const trial of trials) {
    const fits = wanted.every(([key, value]) => trial.dataset[key] === value);
    trial.hidden = !fits || ++fitting > limit;
  }
  filters.querySelector("output").value = `${Math.min(fitting, limit)} of ${fitting} shown`;
  more.hidden = fitting <= limit;
}

function choose(values) {
  for (const key of keys) filters.elements[key].value = values[key] ?? "";
  limit = PAGE;
  show();
}

// This is safe to insert: the report wrote the markup in the noscript, and escaped all outside text.
function unfold(trial) {
  const folded = trial.querySelector(":scope > noscript");
  if (folded) {
    trial.insertAdjacentHTML("beforeend", folded.textContent);
    folded.remove();
  }
}

function follow() {
  const trial = document.getElementById(location.hash.slice(1));
  if (trial?.matches("details")) trial.open = true;
  if (trials.includes(trial)) {
    trial.hidden = false;
    unfold(trial);
    trial.scrollIntoView();
  }
}

document.addEventListener("toggle", (event) => unfold(event.target), true);
document.addEventListener("click", (event) => {
  const cell = event.target.closest("a[data-agent]");
  if (cell) choose(cell.dataset);
  // A second click on the same link does not change the hash.
  if (event.target.closest("a")?.hash === location.hash) follow();
});
filters.addEventListener("change", () => choose(Object.fromEntries(new FormData(filters))));
more.addEventListener("click", () => {
  limit += 5 * PAGE;
  show();
});
addEventListener("hashchange", follow);
filters.hidden = false;
show();
follow();
