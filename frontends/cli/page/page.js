// Selecting and finding kernels. Without this the page still shows the graph, the reasons and the memory plan.
"use strict";

const rows = [...document.querySelectorAll(".row[data-kernel]")];
const marks = [...document.querySelectorAll("[data-kernel]")];
const panel = document.querySelector("#selected");
const search = document.querySelector("#graph input");
let selected = 0;
let matches = rows.map(() => true);

function select(kernel, scroll) {
  if (!rows[kernel]) return;
  selected = kernel;
  for (const element of document.querySelectorAll(".selected")) element.classList.remove("selected");
  for (const element of document.querySelectorAll(
    `[data-kernel="${kernel}"], [data-from="${kernel}"], [data-to="${kernel}"]`,
  )) {
    element.classList.add("selected");
  }
  // Edges from one value share its lane, so the selected ones go on top.
  for (const edge of document.querySelectorAll(".edge.selected")) document.querySelector(".node").before(edge);
  panel.replaceChildren(rows[kernel].querySelector(".details").cloneNode(true));
  panel.hidden = false;
  if (scroll) rows[kernel].scrollIntoView({ block: "center" });
}

// Goes to the nearest kernel in one direction that the search has left.
function step(direction) {
  for (let distance = 1; distance <= rows.length; ++distance) {
    const kernel = (selected + direction * distance + rows.length) % rows.length;
    if (matches[kernel]) return select(kernel, true);
  }
}

function selectFromAddress() {
  const [, kernel] = /^#kernel-(\d+)$/.exec(location.hash) ?? [];
  select(Number(kernel ?? 0), kernel !== undefined);
}

search.addEventListener("input", () => {
  const wanted = search.value.trim().toLowerCase();
  const holds = (element) => element.textContent.toLowerCase().includes(wanted);
  matches = rows.map((row) => [...row.querySelectorAll(".findable")].some(holds));
  for (const mark of marks) mark.classList.toggle("unmatched", !matches[mark.dataset.kernel]);
  document.querySelector("output").value = wanted ? `${matches.filter(Boolean).length} of ${rows.length}` : "";
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link) select(Number(link.textContent), true);
  const mark = event.target.closest("[data-kernel]");
  if (mark) select(Number(mark.dataset.kernel), !mark.matches(".row"));
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const keys = event.target === search ? { Enter: event.shiftKey ? -1 : 1 } : { j: 1, k: -1 };
  if (keys[event.key]) step(keys[event.key]);
});

window.addEventListener("hashchange", selectFromAddress);
selectFromAddress();
