// One case, as elements. Users' text enters the page only as text nodes.
const number = (n) => n.toLocaleString("en");

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function heatMap({ heat, shape = [], output, wrong = 0 }) {
  const canvas = make("canvas", "");
  [canvas.width, canvas.height] = [heat[0].length / 2, heat.length];
  canvas.style.height = `${Math.min(160, Math.max(36, heat.length * 8))}px`;
  const pen = canvas.getContext("2d");
  pen.fillStyle = "#e5252f";
  heat.forEach((row, y) => row.match(/../g)?.forEach((hex, x) => {
    const percent = parseInt(hex, 16);
    pen.globalAlpha = percent && 0.3 + 0.007 * percent; // one wrong element in a block must still show
    pen.fillRect(x, y, 1, 1);
  }));
  const [rows, columns] = [shape.slice(0, -1).reduce((a, b) => a * b, 1), shape.at(-1) ?? 1];
  const axis = (way, size) => make("div", `axis ${way}`, ...(size > 1 ? ["0", number(size - 1)] : []).map((end) => make("span", "", end)));
  const caption = `Where: ${number(wrong)} of ${number(rows * columns)} wrong in ${output}, of shape [${shape.join(", ")}]`;
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", caption);
  const map = make("div", "heat", axis("down", rows), canvas, make("span", ""), axis("across", columns));
  return make("figure", "", make("figcaption", "", caption), map);
}

function histogram(all) {
  const filled = ([, count]) => count;
  const bins = all.slice(all.findIndex(filled), all.findLastIndex(filled) + 1);
  const most = Math.max(1, ...bins.map(([, count]) => count));
  const cells = bins.flatMap(([label, count]) => {
    const bar = make("div", "bar");
    bar.style.width = count ? `max(2px, ${(100 * count) / most}%)` : 0;
    return [make("span", "", label), bar, make("span", "", number(count))];
  });
  const caption = `How much: wrong elements by their error${bins[0]?.[0].endsWith("x") ? ", in times what is allowed" : ""}`;
  return make("figure", "", make("figcaption", "", caption), make("div", "histogram", ...cells));
}

function samples(rows) {
  const cells = (row, index) => row.map((cell) => make(index ? "td" : "th", "", cell));
  const box = make("div", "scrolls", make("table", "samples", ...rows.map((row, index) => make("tr", "", ...cells(row, index)))));
  box.tabIndex = 0;
  box.setAttribute("role", "group");
  box.setAttribute("aria-label", "The worst places");
  return box;
}

function copyable(code, what) {
  const button = make("button", "", "Copy");
  button.setAttribute("aria-label", `Copy the ${what}`);
  button.onclick = async () => {
    getSelection().selectAllChildren(code);
    // A page that is served over plain HTTP has no clipboard object.
    const copied = await navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
    button.textContent = copied || document.execCommand("copy") ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };
  return make("div", "copyable", code, button);
}

function caseBody(item) {
  const data = JSON.parse(item.detail);
  const lines = (className, text) => text && make("pre", className, text.join("\n"));
  const figures = [data.heat?.[0] && heatMap(data), data.histogram?.some(([, count]) => count) && histogram(data.histogram)];
  const command = COMMANDS[item.command].replace("\0", () => ` --case ${item.id}`);
  return make(
    "div", "detail",
    item.status !== "pass" && make("p", "message", item.kind && make("b", "", `${item.kind}: `), item.message),
    lines("more", data.more),
    data.samples && samples(data.samples),
    figures.some(Boolean) && make("div", "figures", ...figures),
    data.printed && make("p", "faint", "The kernel printed:"),
    lines("printed", data.printed),
    lines("extras", data.extras),
    ...(data.notes ?? []).map((note) => make("p", "", `Note: ${note}`)),
    data.figures && make("p", "faint", data.figures),
    copyable(make("code", "", command), "command that reruns this case"),
  );
}

function caseElement(item, name = item.id) {
  const line = make(
    "summary", "",
    make("span", `chip ${item.severity ?? item.status}`, item.severity ?? WORDS[item.status]),
    make(
      "span", "what", make("code", "", name), " ",
      item.baseline && make("span", `chip ${item.baseline}`, item.baseline), " ",
      item.status !== "pass" && make("span", "gist", item.kind && `${item.kind}: `, item.message),
    ),
  );
  const element = make("details", "case", line);
  element.fill = () => element.children.length > 1 || element.append(make("div", "body", caseBody(item)));
  line.onclick = element.fill;
  return element;
}
