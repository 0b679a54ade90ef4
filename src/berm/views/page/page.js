"use strict";
// Searching and filtering. Without it the page still shows everything.
const form = document.querySelector("form");
if (form) {
  const FEW = 8;
  const search = form.querySelector("input");
  const fold = document.getElementById("fold");
  const filters = [...form.querySelectorAll("[data-fate]")];
  const entries = [...document.querySelectorAll("#changes details")];
  const texts = entries.map((entry) => entry.textContent.toLowerCase().replace(/\s+/g, " "));
  const things = [...document.querySelectorAll("#picture .thing")];
  const shown = () => entries.filter((entry) => !entry.hidden);
  let fate = null;
  let group = null;

  const unfold = (open) => {
    for (const entry of shown()) entry.open = open;
    fold.textContent = open ? "Fold" : "Unfold";
  };

  const update = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    entries.forEach((entry, place) => {
      const chosen = (!fate || entry.dataset.kind === fate) && (!group || entry.dataset.group === group);
      entry.hidden = !(chosen && words.every((word) => texts[place].includes(word)));
    });
    const links = new Set(shown().map((entry) => `#${entry.id}`));
    const filtered = links.size < entries.length;
    for (const thing of things) thing.classList.toggle("faint", filtered && !links.has(thing.getAttribute("href")));
    for (const filter of filters) filter.setAttribute("aria-pressed", filter.dataset.fate === fate);
    document.getElementById("count").textContent = `${links.size} of ${entries.length}`;
    unfold(links.size <= FEW);
  };

  const choose = (newFate, newGroup, text) => {
    [fate, group, search.value] = [newFate, newGroup, text];
    update();
  };

  const reveal = (hash) => {
    const entry = document.getElementById(hash.slice(1));
    if (!entries.includes(entry)) return;
    if (entry.hidden) choose(null, null, "");
    entry.open = true;
  };

  search.addEventListener("input", () => choose(fate, null, search.value));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => choose(null, null, ""));
  fold.addEventListener("click", () => unfold(fold.textContent === "Unfold"));
  for (const filter of filters) {
    filter.addEventListener("click", () => {
      choose(fate === filter.dataset.fate ? null : filter.dataset.fate, null, search.value);
    });
  }
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (link?.dataset.group) choose(null, link.dataset.group, "");
    else if (link) reveal(link.getAttribute("href"));
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  form.hidden = false;
  update();
  reveal(location.hash);
}
