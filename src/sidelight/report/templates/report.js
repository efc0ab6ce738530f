"use strict";
// Opens a pattern, filters the findings, and readies the page for printing.
// Users' text only ever goes through textContent.

const byId = (id) => document.getElementById(id);
const details = JSON.parse(byId("details").textContent);
const dialog = byId("opened");
const labels = new Map(details.labels);
const PREVIEWED_FILES = 200;
let current = 0;
let fileLists;
let listedFiles = [];

for (const image of document.querySelectorAll("img[data-picture]")) {
  details.pictures[image.dataset.picture] = image.getAttribute("src");
}

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function svgElement(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

const cardOf = (number) => byId(`pattern-${number}`);
const copyOf = (number, selector) => cardOf(number).querySelector(selector)?.cloneNode(true) ?? "";
const labelOf = (name) => labels.get(name) ?? name;
const grouped = (number) => number.toLocaleString("en");

// Pictures

function overlay(example, whole) {
  const [x, y, width, height] = example.window.split(" ");
  const isDetail = whole && example.crop !== example.whole;
  const outline = example.outline || (isDetail ? `M${x} ${y}h${width}v${height}h-${width}Z` : "");
  const viewBox = whole ? "0 0 1000 1000" : example.window;
  return (outline ? ["hatching", "veil"] : []).map((layer) => {
    const svg = svgElement("svg", { class: layer, viewBox, preserveAspectRatio: "none" });
    svg.ariaHidden = true;
    svg.append(svgElement("path", { d: `M-99-99H1099V1099H-99Z${outline}` }));
    return svg;
  });
}

function figure(example) {
  const whole = dialog.dataset.view === "whole";
  const src = details.pictures[whole ? example.whole : example.crop];
  const image = element("img", { src, alt: example.name });
  const frame = element("span", { className: "frame" }, image, ...overlay(example, whole));
  frame.style.setProperty("--aspect", whole ? example.aspect : 1);
  const badge = example.badge ? element("small", {}, example.badge) : "";
  const tile = element("span", { className: `tile ${example.role}` }, frame, badge);
  return element("figure", {}, tile, caption(example));
}

function caption({ rank, group, name }) {
  const place = rank ? `#${grouped(rank)} of ${grouped(details.patterns[current].matches)}` : "";
  const file = element("span", { className: "file" }, element("bdi", { dir: "ltr" }, name));
  const lines = [element("span", {}, element("b", {}, place), " ", element("bdi", {}, labelOf(group)))];
  lines.push(file);
  if (rank) {
    const onclick = () => downloadDownTo(rank);
    lines.push(element("button", { type: "button", className: "link", onclick }, "Download to here"));
  }
  return element("figcaption", { title: name }, ...lines);
}

function showPictures() {
  const examples = details.patterns[current].examples.toSorted((a, b) => a.rank - b.rank);
  for (const part of dialog.querySelectorAll("[data-role]")) {
    const figures = examples.filter(({ role }) => role === part.dataset.role).map(figure);
    part.querySelector(".tiles").replaceChildren(...figures);
    part.style.setProperty("--count", figures.length);
    part.hidden = !figures.length;
  }
  byId("gallery").hidden = !examples.length;
  byId("region-hint").hidden = !examples.some(({ outline }) => outline);
}

// Charts

function bar([group, marked, value, low, high, text, count, interval]) {
  const row = element("li", { className: marked ? "marked" : "" });
  row.append(element("bdi", { title: group }, labelOf(group)));
  row.append(element("i", { className: interval ? "" : "plain" }), element("b", {}, text));
  row.append(element("small", {}, count), element("small", {}, interval));
  row.style.cssText = `--value:${value}%;--low:${low}%;--high:${high}%`;
  return row;
}

function chart(when) {
  return [
    copyOf(current, `.${when} .timeline`),
    element("ul", { className: "bars" }, ...details.patterns[current][when].map(bar)),
    element("p", { className: "axis" }, details.patterns[current].axis),
  ];
}

function showCharts() {
  const { map } = details.patterns[current];
  byId("opened-chart").replaceChildren(...chart("now"));
  byId("before-chart")?.replaceChildren(...chart("before"));
  byId("map-part").hidden = !map;
  if (!map) return;
  const canvas = byId("map");
  canvas.width = canvas.height = map.rows.length;
  canvas.style.aspectRatio = map.aspect;
  const context = canvas.getContext("2d");
  context.fillStyle = getComputedStyle(canvas).color;
  map.rows.forEach((row, y) => {
    [...row].forEach((digit, x) => {
      context.globalAlpha = digit / 9;
      context.fillRect(x, y, 1, 1);
    });
  });
}

// Files

function unpackFileLists() {
  const bytes = Uint8Array.from(atob(byId("file-lists").textContent), (c) => c.charCodeAt(0));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(text).json();
}

function offerFiles() {
  const { group, own, matches } = details.patterns[current];
  const options = [new Option(`In all groups (${grouped(matches)})`, "all")];
  if (own && own < matches) options.push(new Option(`In ${labelOf(group)} (${grouped(own)})`, "own"));
  byId("which-files").replaceChildren(...options);
  byId("last-file").value = byId("last-file").max = matches;
  showFiles();
}

async function showFiles() {
  const { names, groups, lists } = await (fileLists ??= unpackFileLists());
  const { group, matches } = details.patterns[current];
  const onlyOwn = byId("which-files").value === "own";
  const last = Math.min(Math.max(Number(byId("last-file").value || matches), 0), matches);
  const numbers = lists[current].slice(0, last).filter((i) => !onlyOwn || groups[i] === group);
  listedFiles = numbers.map((i) => names[i]);
  const preview = listedFiles.slice(0, PREVIEWED_FILES);
  if (listedFiles.length > PREVIEWED_FILES) preview.push("…");
  byId("file-list").textContent = preview.join("\n");
  byId("copy").disabled = byId("download").disabled = !listedFiles.length;
  byId("file-note").textContent =
    lists[current].length < last
      ? `This page has room for the ${grouped(lists[current].length)} most typical.` +
        " matches.parquet has them all."
      : `${grouped(listedFiles.length)} of ${grouped(matches)} listed.`;
}

const fileText = () => listedFiles.map((name) => `${name}\n`).join("");

function copyFiles() {
  // The newer clipboard interface is denied to a notebook's frame, and to pages on plain HTTP.
  document.oncopy = (event) => {
    event.clipboardData.setData("text/plain", fileText());
    event.preventDefault();
  };
  getSelection().selectAllChildren(byId("file-list"));
  const copied = document.execCommand("copy");
  getSelection().removeAllRanges();
  document.oncopy = null;
  byId("file-note").textContent = copied
    ? `Copied ${grouped(listedFiles.length)} of the paths.`
    : "The browser did not allow copying. Download the list instead.";
}

function downloadFiles() {
  const href = URL.createObjectURL(new Blob([fileText()], { type: "text/plain" }));
  element("a", { href, download: `${details.patterns[current].id}.txt` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function downloadDownTo(rank) {
  byId("last-file").value = rank;
  await showFiles();
  downloadFiles();
}

// Opening and closing

const parentOf = (card) => card.parentElement.closest("article");

/** The pattern so many steps on, among those beside the open one that the filter shows. */
function neighbour(steps) {
  const card = cardOf(current);
  const cards = parentOf(card)?.querySelectorAll("li.pattern") ?? document.querySelectorAll("article");
  const shown = [...cards].filter((one) => !one.hidden || one === card);
  return shown[shown.indexOf(card) + steps]?.dataset.pattern;
}

function showText() {
  const [card, facts] = [cardOf(current), copyOf(current, ".facts")];
  byId("opened-heading").replaceChildren(copyOf(current, "header"), facts);
  const terms = [...facts.children].flatMap(({ textContent, title }) => [
    element("dt", {}, textContent),
    element("dd", {}, title),
  ]);
  byId("meanings").replaceChildren(...terms);

  const parent = parentOf(card)?.dataset.pattern;
  byId("to-parent").hidden = !parent;
  byId("to-parent").textContent = parent ? `Folded under ${details.patterns[parent].id}` : "";
  byId("to-parent").onclick = () => openPattern(parent);
  const folded = copyOf(current, ".folded");
  if (folded) folded.open = true;
  byId("opened-folded").replaceChildren(folded);
  byId("opened-folded").hidden = !folded;
  for (const copy of byId("opened-folded").querySelectorAll("[id]")) copy.removeAttribute("id");
}

function showPattern(number) {
  current = Number(number);
  dialog.dataset.kind = cardOf(current).dataset.kind;
  dialog.toggleAttribute("data-matted", "matted" in cardOf(current).dataset);
  dialog.setAttribute("aria-label", details.patterns[current].id);
  byId("previous").setAttribute("aria-disabled", !neighbour(-1));
  byId("next").setAttribute("aria-disabled", !neighbour(1));
  showText();
  showPictures();
  showCharts();
  offerFiles();
  const arriving = !dialog.open;
  if (arriving) dialog.showModal();
  if (arriving || !dialog.querySelector(":focus")?.checkVisibility()) byId("close").focus();
  dialog.scrollTop = 0;
}

// An opened pattern is one entry of the history, so that Back closes it. A notebook's frame has
// no address to change.
const hasAddress = location.protocol !== "about:";

function openPattern(number) {
  if (number === undefined) return;
  const address = `#open=${encodeURIComponent(details.patterns[number].id)}`;
  if (hasAddress && dialog.open) history.replaceState(history.state, "", address);
  else if (hasAddress) history.pushState({ opened: true }, "", address);
  byId("notice").hidden = true;
  showPattern(number);
}

const idInAddress = () => new URLSearchParams(location.hash.slice(1)).get("open");

function followAddress() {
  const id = idInAddress();
  const number = details.patterns.findIndex((pattern) => pattern.id === id);
  byId("notice").hidden = id === null || number >= 0;
  byId("notice").textContent = `This page has no pattern “${id}”. The link may be for another report.`;
  if (number >= 0) return showPattern(number);
  dialog.close();
  if (id !== null) scrollTo(0, 0);
}

function leaveAddress() {
  if (dialog.open || idInAddress() !== details.patterns[current].id) return;
  if (history.state?.opened) history.back();
  else history.replaceState(null, "", "#");
}

document.addEventListener("click", (event) => {
  const opener = event.target.closest("a[data-pattern], .open, article .row, .folded li");
  const link = event.target.closest("a[href^='#']");
  // In a notebook's frame, following a link would load the notebook's own address.
  if (link) event.preventDefault();
  if (opener) openPattern(opener.closest("[data-pattern]").dataset.pattern);
  else if (link) {
    const section = byId(link.getAttribute("href").slice(1));
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  }
});

dialog.addEventListener("keydown", (event) => {
  const steps = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (steps && !event.altKey && !event.target.matches("input, select, pre")) {
    openPattern(neighbour(steps));
  }
});
dialog.addEventListener("mousedown", (event) => {
  const { left, right } = dialog.getBoundingClientRect();
  if (event.target === dialog && (event.clientX < left || event.clientX > right)) dialog.close();
});
dialog.addEventListener("close", leaveAddress);
byId("previous").addEventListener("click", () => openPattern(neighbour(-1)));
byId("next").addEventListener("click", () => openPattern(neighbour(1)));
byId("close").addEventListener("click", () => dialog.close());
byId("which-files").addEventListener("change", showFiles);
byId("last-file").addEventListener("input", showFiles);
byId("copy").addEventListener("click", copyFiles);
byId("download").addEventListener("click", downloadFiles);
window.addEventListener("hashchange", followAddress);

// The switch and the filter. A browser may restore either when the reader comes back to the page.

function applyView() {
  dialog.dataset.view = dialog.querySelector(".switch :checked").value;
  if (dialog.open) showPictures();
}

function applyFilter() {
  const group = document.querySelector(".filter select")?.value;
  byId("findings")?.classList.toggle("filtered", Boolean(group));
  for (const part of document.querySelectorAll("#findings .part")) {
    const cards = [...part.querySelectorAll("article")];
    for (const card of cards) card.hidden = Boolean(group) && card.dataset.group !== group;
    part.hidden = cards.every((card) => card.hidden);
    for (const more of part.querySelectorAll(".more")) more.open = Boolean(group);
  }
}

dialog.querySelector(".switch").addEventListener("change", applyView);
document.querySelector(".filter select")?.addEventListener("change", applyFilter);
window.addEventListener("pageshow", () => {
  applyView();
  applyFilter();
});

// Printing: paper cannot unfold anything, and a modal dialog does not break well across pages.

window.addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  for (const one of closed) one.open = true;
  const modal = dialog.open;
  if (modal) {
    dialog.close();
    dialog.show();
  }
  const restore = () => {
    for (const one of closed) one.open = false;
    if (!modal) return;
    dialog.close();
    dialog.showModal();
  };
  window.addEventListener("afterprint", restore, { once: true });
});

for (const link of document.querySelectorAll("#overview a")) {
  const row = [...cardOf(link.dataset.pattern).querySelectorAll(".row :is(.member, .original) img")];
  const shown = row.slice(0, link.closest(".dense") ? 1 : 2);
  link.prepend(...shown.map(({ src }) => element("img", { src, alt: "" })));
}
document.documentElement.classList.add("interactive");
followAddress();
