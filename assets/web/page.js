"use strict";
const PAGE = 200;
const LARGEST_UPLOAD = 50e6;
const $ = (id) => document.getElementById(id);
let calls = [];
let shown = PAGE;

function parse(text) {
  const [header, ...lines] = text.replace(/\n$/, "").split("\n").map((line) => line.split("\t"));
  return lines.map((cells) => Object.fromEntries(header.map((name, at) => [name, cells[at]])));
}

// Users' text is only ever added as text nodes.
function tableRow(cells, firstNumber) {
  const row = document.createElement("tr");
  cells.forEach((content, at) => {
    const cell = row.insertCell();
    cell.append(content);
    cell.classList.toggle("number", at >= firstNumber);
  });
  return row;
}

function showScores(call, row) {
  document.querySelector("[aria-current]")?.removeAttribute("aria-current");
  row?.setAttribute("aria-current", "true");
  $("chosen").textContent = call ? `Scores of ${call.id}` : "";
  $("note").textContent = call?.note ?? "";
  const scores = Object.entries(call?.scores ?? {}).filter(([path]) => path !== "id");
  scores.sort((one, other) => other[1] - one[1]);
  $("scores").replaceChildren(...scores.map(([path, value]) => {
    const bar = Object.assign(document.createElement("progress"), { value });
    return tableRow([path, bar, Number(value).toFixed(3)], 2);
  }));
}

function showCalls() {
  const least = Number($("least").value);
  const passing = calls.filter((call) => Number(call.probability) >= least);
  $("least-shown").textContent = least.toFixed(2);
  $("count").textContent = `${passing.length} of ${calls.length} sequences`;
  $("more").hidden = passing.length <= shown;
  $("rows").replaceChildren(...passing.slice(0, shown).map((call) => {
    const row = tableRow([call.id, call.path, call.probability, call.length], 2);
    row.tabIndex = 0;
    row.onfocus = () => showScores(call, row);
    return row;
  }));
  showScores(passing[0], $("rows").firstChild);
}

function report(message, isError = false) {
  $("status").textContent = message;
  $("status").classList.toggle("error", isError);
}

async function classify() {
  const text = $("text").value.trim();
  const body = $("file").files[0] ?? new Blob([text && !text.startsWith(">") ? ">sequence\n" : "", text]);
  if (body.size > LARGEST_UPLOAD) throw new Error("This page takes 50 MB. Use `saltus classify` for more.");
  const response = await fetch(`classify?threshold=${$("threshold").value}`, {
    method: "POST", body, headers: { "Content-Type": "application/octet-stream" },
  });
  if (!response.ok) throw new Error(await response.text());
  const files = await response.json();
  const scores = parse(files["scores.tsv"]);
  calls = parse(files["classification.tsv"]).map((call, at) => ({ ...call, scores: scores[at] }));
  for (const link of document.querySelectorAll("[data-file]")) {
    URL.revokeObjectURL(link.href);
    link.href = URL.createObjectURL(new Blob([files[link.dataset.file]]));
    link.download = link.dataset.file;
  }
  shown = PAGE;
  showCalls();
}

$("form").onsubmit = async (event) => {
  event.preventDefault();
  $("classify").disabled = $("results").hidden = true;
  report("Classifying…");
  try {
    await classify();
    $("results").hidden = false;
    report("");
  } catch (error) {
    report(error.message, true);
  }
  $("classify").disabled = false;
};
// Whichever of the two inputs was used last is the one that counts.
$("text").oninput = () => { $("file").value = ""; };
$("file").onchange = () => { $("text").value = ""; };
$("least").oninput = showCalls;
$("more").onclick = () => { shown += PAGE; showCalls(); };
