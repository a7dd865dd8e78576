"use strict";
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#9aa5b1"];
const ROWS = 12;
const SVG = ["svg", "rect", "line", "text", "title"];

// Users' text is only ever added as text nodes.
function make(tag, attributes = {}, ...children) {
  const node = SVG.includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat());
  return node;
}

const legend = (entries) =>
  make("figcaption", {}, entries.map(([name, colour]) => make("span", {}, make("i", { style: `background:${colour}` }), name)));

function bars({ labels, series, x, y, marks, wide }) {
  const names = labels.map(String), slanted = !marks && names.some((name) => name.length > 4);
  const width = wide ? 1200 : 600, left = 54, top = 8, floor = 170, height = floor + (slanted ? 104 : 42);
  const totals = names.map((_, at) => series.reduce((sum, [, values]) => sum + values[at], 0));
  const rough = Math.max(4, ...totals) / 4, power = 10 ** Math.floor(Math.log10(rough));
  const tick = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power, highest = Math.ceil(4 * rough / tick) * tick;
  const scale = (floor - top) / highest, step = Math.min((width - left - 8) / Math.max(names.length, 1), 70);
  const svg = make("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${y} by ${x}` });
  for (let value = 0; value <= highest; value += tick) {
    const level = floor - value * scale;
    svg.append(make("line", { x1: left, x2: left + step * names.length, y1: level, y2: level, stroke: "#e6eaee" }),
      make("text", { x: left - 5, y: level + 4, "text-anchor": "end" }, value.toLocaleString("en")));
  }
  names.forEach((name, at) => {
    let level = floor;
    series.forEach(([group, values], number) => {
      if (!values[at]) return;
      level -= values[at] * scale;
      const box = { x: left + at * step, y: level, width: 0.86 * step, height: values[at] * scale, fill: COLOURS[number] };
      svg.append(make("rect", box, make("title", {}, `${name}, ${group}: ${values[at]}`)));
    });
    if (!marks && at % Math.ceil((slanted ? 13 : 22) / step) === 0) {
      const place = `translate(${left + (at + 0.43) * step} ${floor + 13})${slanted ? " rotate(-50)" : ""}`;
      svg.append(make("text", { transform: place, "text-anchor": slanted ? "end" : "middle" }, name.slice(0, 18)));
    }
  });
  for (const [at, name] of marks ?? []) {
    svg.append(make("line", { x1: left + at * step, x2: left + at * step, y1: top, y2: floor + 16, stroke: "#9aa5b1" }),
      make("text", { x: left + at * step + 3, y: floor + 14 }, name.slice(0, 14)));
  }
  svg.append(make("text", { x: left + step * names.length / 2, y: height - 6, "text-anchor": "middle" }, x),
    make("text", { transform: `translate(11 ${floor / 2}) rotate(-90)`, "text-anchor": "middle" }, y));
  return make("figure", { class: wide ? "wide" : "" }, svg, series.length > 1 ? legend(series.map(([name], at) => [name, COLOURS[at]])) : []);
}

// Each read is three 16-bit numbers: its kind with its side, its start from that side's junction, and its length.
function reads(packed, call) {
  const numbers = new Int16Array(Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0)).buffer);
  const rows = Array.from({ length: numbers.length / 3 }, (_, at) => numbers.subarray(3 * at, 3 * at + 3));
  const reach = Math.max(200, ...rows.map(([, start, length]) => Math.max(-start, start + length))), scale = 410 / reach;
  const junctions = [420, 580], used = [0, 0], missing = call.kind === "missing", shapes = [];
  const box = (from, to, level, fill, height = 6) => shapes.push(make("rect", { x: Math.min(from, to), y: level, width: Math.abs(to - from), height, fill }));
  for (const [code, start, length] of rows) {
    const kind = code >> 1, side = code & 1, from = junctions[side] + start * scale, to = from + length * scale;
    if (kind === 2) {
      const level = 44 + 9 * (missing ? used[side]++ : (used[0] = used[1] = Math.max(...used) + 1) - 1);
      if (missing) box(side ? Math.max(from, 505) : from, side ? to : Math.min(to, 495), level + 2, COLOURS[2], 3);
      else box(from, to + 160, level + 2, COLOURS[2], 3);
      continue;
    }
    const level = 44 + 9 * used[side]++, inner = side ? from : to, inward = side ? -1 : 1;
    if (kind === 1) box(inner, junctions[side] + 30 * inward, level + 2.5, "#b8c2cc", 1);
    box(from, to, level, "#9aa5b1");
    box(kind ? junctions[side] + 30 * inward : inner, junctions[side] + (kind ? 70 : 40) * inward, level, COLOURS[kind]);
  }
  box(10, 990, 27, "#44515e", 3);
  box(420, 580, 22, missing ? "#dde3e9" : "#1d3b53", 13);
  const label = (x, words, anchor) => make("text", { x, y: 14, "text-anchor": anchor }, words);
  const title = `${call.family}, ${call.length} bases ${missing ? "missing" : "inserted"} at ${call.contig}:${call.position}, in ${call["reads shown"]}`;
  const svg = make("svg", { viewBox: `0 0 1000 ${52 + 9 * Math.max(...used)}`, role: "img", "aria-label": title }, shapes,
    label(10, `-${reach}`, "start"), label(500, title, "middle"), label(990, `+${reach}`, "end"));
  return [svg, legend([["clipped at the junction", COLOURS[0]], ["mate beyond the junction", COLOURS[1]],
    ["fragment of the reference allele", COLOURS[2]], ["aligned part (at most 8 reads of a kind are drawn)", "#9aa5b1"]])];
}

function table({ columns, pictures }) {
  const count = columns[0]?.[1].length ?? 0, isNumber = columns.map(([, cells]) => count > 0 && cells.every((cell) => !isNaN(cell)));
  const [search, back, next] = [make("input", { type: "search", placeholder: "Search", "aria-label": "Search" }), make("button", {}, "Previous"), make("button", {}, "Next")];
  const status = make("span", { role: "status" }), body = make("tbody"), figure = make("figure", { class: "reads" });
  const style = (at) => ({ class: isNumber[at] ? "number" : "" });
  const order = Array.from({ length: count }, (_, row) => row);
  let shown = order, first = 0, texts;
  function choose(line, row) {
    body.querySelector("[aria-current]")?.removeAttribute("aria-current");
    line.setAttribute("aria-current", "true");
    figure.replaceChildren(...reads(pictures[row], Object.fromEntries(columns.map(([name, cells]) => [name, cells[row]]))));
  }
  function draw(from) {
    first = from;
    const rows = shown.slice(first, first + ROWS);
    status.textContent = `${rows.length ? first + 1 : 0} to ${first + rows.length} of ${shown.length.toLocaleString("en")}`;
    [back.disabled, next.disabled] = [first === 0, first + ROWS >= shown.length];
    figure.replaceChildren();
    body.replaceChildren(...rows.map((row) => {
      const line = make("tr", pictures ? { tabindex: 0 } : {}, columns.map(([, cells], at) => make("td", style(at), String(cells[row] ?? ""))));
      if (pictures) line.onfocus = () => choose(line, row);
      return line;
    }));
    if (pictures && rows.length) choose(body.firstChild, rows[0]);
  }
  function filter() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    texts ??= Array.from({ length: count }, (_, row) => columns.map(([, cells]) => cells[row]).join("\t").toLowerCase());
    shown = order.filter((row) => words.every((word) => texts[row].includes(word)));
    draw(0);
  }
  const head = make("tr", {}, columns.map(([name, cells], at) => Object.assign(make("th", style(at), name), {
    onclick({ target }) {
      const way = target.ariaSort === "ascending" ? -1 : 1;
      for (const cell of head.children) cell.ariaSort = cell !== target ? null : way > 0 ? "ascending" : "descending";
      order.sort((a, b) => way * (isNumber[at] ? cells[a] - cells[b] : (cells[a] > cells[b]) - (cells[a] < cells[b])));
      filter();
    },
  })));
  [search.oninput, back.onclick, next.onclick] = [filter, () => draw(first - ROWS), () => draw(first + ROWS)];
  draw(0);
  return make("div", {}, count > ROWS || pictures ? make("div", { class: "controls" }, search, back, next, status) : [],
    make("div", { class: "scroll" }, make("table", {}, make("thead", {}, head), body)), pictures ? figure : []);
}

const PARTS = {
  bars,
  table,
  text: ({ text }) => make("p", {}, text),
  image: ({ source, text }) => make("img", { src: source, alt: text }),
  warnings: ({ lines }) => (lines.length ? make("ul", { class: "warnings" }, lines.map((line) => make("li", {}, line))) : ""),
};

async function main() {
  const packed = atob(document.getElementById("data").textContent), bytes = new Uint8Array(packed.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = packed.charCodeAt(at);
  const { title, sections } = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  document.title = document.querySelector("h1").textContent = `Saltus: ${title}`;
  sections.forEach(({ title, parts }, at) => {
    document.querySelector("nav").append(make("a", { href: `#part${at}` }, title));
    document.querySelector("main").append(make("section", { id: `part${at}` }, make("h2", {}, title), parts.map((part) => PARTS[part.kind](part))));
  });
}
main();
