"use strict";
// Opens a pattern, and filters the findings. Users' text only ever goes through textContent.

const byId = (id) => document.getElementById(id);
const details = JSON.parse(byId("details").textContent);
const dialog = byId("opened");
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

// Pictures

function overlay(example, whole) {
  const [x, y, width, height] = example.window.split(" ");
  const isDetail = whole && example.crop !== example.whole;
  const outline = example.outline || (isDetail ? `M${x} ${y}h${width}v${height}h-${width}Z` : "");
  if (!outline) return "";
  const viewBox = whole ? "0 0 1000 1000" : example.window;
  const svg = svgElement("svg", { viewBox, preserveAspectRatio: "none", "aria-hidden": true });
  svg.classList.toggle("spanning", example.spanning);
  svg.append(svgElement("path", { d: `M-99-99H1099V1099H-99Z${outline}` }));
  return svg;
}

function figure(example) {
  const whole = dialog.dataset.view === "whole";
  const src = details.pictures[whole ? example.whole : example.crop];
  const image = element("img", { src, alt: example.name });
  const frame = element("span", { className: "frame" }, image, overlay(example, whole));
  frame.style.setProperty("--aspect", whole ? example.aspect : 1);
  const badge = example.badge ? element("small", {}, example.badge) : "";
  const caption = element("figcaption", { title: details.root + example.name });
  if (example.group !== details.patterns[current].group) {
    caption.append(element("b", {}, example.group), " ");
  }
  caption.append(element("bdi", {}, example.name.split(/[/\\]/).pop()));
  return element("figure", {}, element("span", { className: "tile" }, frame, badge), caption);
}

function showPictures() {
  const { examples } = details.patterns[current];
  const figures = (role) => examples.filter((example) => example.role === role).map(figure);
  byId("members").replaceChildren(...figures("member"));
  byId("lookalikes").replaceChildren(...figures("lookalike"));
  byId("lookalikes-part").hidden = !byId("lookalikes").children.length;
}

// Charts

function bar([group, marked, value, low, high, text, interval]) {
  const row = element("li", { className: marked ? "marked" : "" });
  row.append(element("span", { title: group }, group), element("i"));
  row.append(element("b", {}, text), element("small", {}, interval));
  row.style.cssText = `--value:${value}%;--low:${low}%;--high:${high}%`;
  return row;
}

function showCharts() {
  const { bars, map } = details.patterns[current];
  byId("opened-chart").replaceChildren(
    copyOf(current, ".timeline"),
    element("ul", { className: "bars" }, ...bars.map(bar)),
    copyOf(current, ".before"),
    element("p", { className: "axis" }, copyOf(current, ".axis .end")),
  );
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
  const options = [new Option(`In all groups (${matches.toLocaleString("en")})`, "all")];
  if (own && own < matches) {
    options.unshift(new Option(`In ${group} (${own.toLocaleString("en")})`, "own"));
  }
  byId("which-files").replaceChildren(...options);
  showFiles();
}

async function showFiles() {
  const { names, groups, lists } = await (fileLists ??= unpackFileLists());
  const { group, own, matches } = details.patterns[current];
  const onlyOwn = byId("which-files").value === "own";
  listedFiles = lists[current].filter((i) => !onlyOwn || groups[i] === group).map((i) => names[i]);
  const preview = listedFiles.slice(0, PREVIEWED_FILES);
  if (listedFiles.length > PREVIEWED_FILES) preview.push("…");
  byId("file-list").textContent = preview.join("\n");
  byId("copy").disabled = byId("download").disabled = !listedFiles.length;
  byId("file-note").textContent =
    listedFiles.length < (onlyOwn ? own : matches)
      ? `This page has room for the ${listedFiles.length.toLocaleString("en")} most typical.` +
        " matches.parquet has them all."
      : "";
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
    ? `Copied ${listedFiles.length.toLocaleString("en")} of the paths.`
    : "The browser did not allow copying. Download the list instead.";
}

function downloadFiles() {
  const href = URL.createObjectURL(new Blob([fileText()], { type: "text/plain" }));
  element("a", { href, download: `${details.patterns[current].id}.txt` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Opening and closing

function setAddress(fragment) {
  if (location.protocol !== "about:") history.replaceState(null, "", `#${fragment}`);
}

function openPattern(number) {
  if (!cardOf(number)) return;
  current = number;
  const { id } = details.patterns[number];
  dialog.className = cardOf(number).className.replace(/card |large |small /g, "");
  dialog.setAttribute("aria-label", id);
  byId("opened-heading").replaceChildren(copyOf(number, "header"), copyOf(number, ".facts"));
  byId("previous").setAttribute("aria-disabled", !cardOf(number - 1));
  byId("next").setAttribute("aria-disabled", !cardOf(number + 1));
  showPictures();
  showCharts();
  offerFiles();
  if (!dialog.open) {
    dialog.showModal();
    byId("close").focus();
  }
  dialog.scrollTop = 0;
  setAddress(`open=${encodeURIComponent(id)}`);
}

function openFromAddress() {
  const id = new URLSearchParams(location.hash.slice(1)).get("open");
  openPattern(details.patterns.findIndex((pattern) => pattern.id === id));
}

document.addEventListener("click", (event) => {
  const opener = event.target.closest("a[data-pattern], article .open, article .row");
  const link = event.target.closest("a[href^='#']");
  // In a notebook's frame, following a link would load the notebook's own address.
  if (link) event.preventDefault();
  if (opener) openPattern(Number(opener.closest("[data-pattern]").dataset.pattern));
  else if (link) {
    const section = byId(link.getAttribute("href").slice(1));
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  }
});

dialog.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step && !event.altKey && !event.target.matches("input, select, pre")) {
    openPattern(current + step);
  }
});
dialog.addEventListener("mousedown", (event) => {
  const { left, right } = dialog.getBoundingClientRect();
  if (event.clientX < left || event.clientX > right) dialog.close();
});
dialog.addEventListener("close", () => setAddress(""));
dialog.querySelector(".switch").addEventListener("change", (event) => {
  dialog.dataset.view = event.target.value;
  showPictures();
});
byId("previous").addEventListener("click", () => openPattern(current - 1));
byId("next").addEventListener("click", () => openPattern(current + 1));
byId("close").addEventListener("click", () => dialog.close());
byId("which-files").addEventListener("change", showFiles);
byId("copy").addEventListener("click", copyFiles);
byId("download").addEventListener("click", downloadFiles);
window.addEventListener("hashchange", openFromAddress);

for (const filter of document.querySelectorAll(".filter select")) {
  filter.addEventListener("change", () => {
    const [section, group] = [filter.closest("section"), filter.value];
    section.classList.toggle("filtered", Boolean(group));
    for (const card of section.querySelectorAll("article")) {
      card.hidden = Boolean(group) && card.dataset.group !== group;
    }
    for (const more of section.querySelectorAll("details")) more.open = Boolean(group);
  });
}

for (const link of document.querySelectorAll("#overview a")) {
  const row = [...cardOf(link.dataset.pattern).querySelectorAll("img")];
  const shown = row.slice(0, link.closest(".dense") ? 1 : 3);
  link.prepend(...shown.map(({ src }) => element("img", { src, alt: "" })));
}
document.documentElement.classList.add("interactive");
openFromAddress();
