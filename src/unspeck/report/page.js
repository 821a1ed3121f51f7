"use strict";

const LARGEST_SCALE = 32;

function setUpViewer(form) {
  const { show, flags, view, zoom, split, scale } = form.elements;
  const viewport = form.querySelector(".viewport");
  const divider = form.querySelector(".divider");
  const stages = [...form.querySelectorAll(".stage")];
  const stage = () => stages[view.selectedIndex];

  // The slider divides the part of the picture that is in sight, so it works at any zoom.
  function visiblePart() {
    const picture = stage().getBoundingClientRect();
    const start = viewport.getBoundingClientRect().left;
    const left = Math.max(picture.left, start);
    return { picture, start, left, width: Math.min(picture.right, start + viewport.clientWidth) - left };
  }

  function divide() {
    const { picture, start, left, width } = visiblePart();
    const x = left + (width * split.value) / 100;
    stage().querySelector(".before").style.clipPath = `inset(0 ${picture.right - x}px 0 0)`;
    divider.style.left = `${x - start}px`;
  }

  function resize() {
    const across = (viewport.scrollLeft + viewport.clientWidth / 2) / viewport.scrollWidth;
    const down = (viewport.scrollTop + viewport.clientHeight / 2) / viewport.scrollHeight;
    const { columns, rows, reduction } = stage().dataset;
    const box = viewport.getBoundingClientRect();
    const fit = Math.min(box.width / columns, box.height / rows, LARGEST_SCALE);
    let factor = fit * (LARGEST_SCALE / fit) ** (zoom.value / zoom.max);
    if (factor > 3 && zoom.value > 0) factor = Math.ceil(factor - 1e-6); // pixels of one size
    stage().style.width = `${Math.max(Math.floor(columns * factor), 1)}px`;
    stage().style.height = `${Math.max(Math.floor(rows * factor), 1)}px`;
    stage().classList.toggle("enlarged", factor >= 2);
    scale.value = `${Math.round((100 * factor) / reduction)}%`;
    viewport.scrollTo(
      across * viewport.scrollWidth - viewport.clientWidth / 2,
      down * viewport.scrollHeight - viewport.clientHeight / 2,
    );
    divide();
  }

  function update() {
    form.classList.toggle("shows-removed", show.value === "removed");
    form.classList.toggle("shows-flags", flags.checked);
    stages.forEach((each) => (each.hidden = each !== stage()));
    resize();
  }

  function onDrag(element, move) {
    element.addEventListener("pointerdown", (event) => element.setPointerCapture(event.pointerId));
    element.addEventListener("pointermove", (event) => element.hasPointerCapture(event.pointerId) && move(event));
  }

  onDrag(divider, (event) => {
    const { left, width } = visiblePart();
    split.value = (100 * (event.clientX - left)) / width;
    divide();
  });
  for (const each of stages) {
    onDrag(each, (event) => event.pointerType === "mouse" && viewport.scrollBy(-event.movementX, -event.movementY));
  }
  viewport.addEventListener("keydown", (event) => {
    const step = { "+": 2, "=": 2, "-": -2 }[event.key];
    if (step && !event.ctrlKey && !event.metaKey) {
      zoom.value = zoom.valueAsNumber + step;
      resize();
    }
  });
  viewport.addEventListener("scroll", divide);
  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  window.addEventListener("resize", resize);
  update();
}

function setUpSorting(table) {
  const headers = [...table.tHead.rows[0].cells];
  const body = table.tBodies[0];
  const collator = new Intl.Collator(undefined, { numeric: true });
  headers.forEach((header, column) => {
    header.querySelector("button").addEventListener("click", () => {
      const numeric = "value" in body.rows[0].cells[column].dataset;
      const earlier = header.getAttribute("aria-sort");
      const descending = earlier ? earlier === "ascending" : numeric;
      const compare = (a, b) =>
        numeric ? a.dataset.value - b.dataset.value : collator.compare(a.textContent, b.textContent);
      const rows = [...body.rows].sort((a, b) => (descending ? -1 : 1) * compare(a.cells[column], b.cells[column]));
      body.replaceChildren();
      rows.forEach((row) => body.append(row));
      headers.forEach((each) => each.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    });
  });
}

document.querySelectorAll(".viewer").forEach(setUpViewer);
document.querySelectorAll("table").forEach(setUpSorting);
