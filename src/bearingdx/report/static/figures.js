// Draws a page's figures: those in a closed row when it is opened, and all at the paper's width for printing.
const PRINT_WIDTH = 680;
const touch = matchMedia("(pointer: coarse)").matches;
const settings = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
};

// The reverse of `counts` and `steps` in figures.py.
function expand(key, value) {
  if (value?.counts) {
    const scaled = count => (Array.isArray(count) ? count.map(scaled) : value.offset + count * value.scale);
    return scaled(value.counts);
  }
  if (value?.steps) {
    let place = 0;
    return value.steps.map(step => (place += step) * value.scale);
  }
  if (value?.derived) {  // other units of the same points, for the hover text
    value.customdata = value.x.map((_, i) => value.derived.map(([axis, factor]) => value[axis][i] * factor));
  }
  return value;
}

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), character => character.charCodeAt(0));
  const json = new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
  return JSON.parse(await json.text(), expand);
}

function makeScalable(plot) {
  for (const svg of plot.querySelectorAll(".main-svg")) {
    svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
  }
}

async function draw(group) {
  const text = group.dataset.figures;
  delete group.dataset.figures;
  const plots = group.querySelectorAll(".plot");
  for (const [index, {data, layout}] of (await unpack(text)).entries()) {
    const plot = plots[index];
    // On a touch screen a swipe scrolls the page, until the figure's zoom button is pressed.
    layout.dragmode = touch ? false : "zoom";
    layout.font = {family: "system-ui, sans-serif", size: plot.clientWidth < 500 ? 10 : 12};
    await Plotly.newPlot(plot, data, layout, {...settings, toImageButtonOptions: {filename: plot.ariaLabel}});
    makeScalable(plot);
    plot.on("plotly_afterplot", () => makeScalable(plot));
    plot.on("plotly_click", ({points: [point]}) => {
      const [index] = [point.pointIndex].flat();  // of a heat map's cell, its row
      if (point.data.meta?.rows) show(point.data.meta.rows[index]);
    });
  }
}

function drawWhatIsOpen() {
  for (const group of document.querySelectorAll("[data-figures]")) {
    if (!group.closest("details:not([open])")) draw(group);
  }
}

function show(id) {
  const row = document.getElementById(id);
  for (let part = row; part; part = part.parentElement.closest("details")) part.open = true;
  row?.scrollIntoView();
}

function resize(layout) {
  for (const plot of document.querySelectorAll(".js-plotly-plot")) {
    if (!plot.closest("details:not([open])")) Plotly.relayout(plot, {...layout, height: parseInt(plot.style.height)});
    makeScalable(plot);
  }
}

document.addEventListener("toggle", drawWhatIsOpen, true);
document.addEventListener("click", event => {
  const link = event.target.closest("a[href^='#']");
  if (link) {  // in the upload page's frame, the browser would follow it to the form
    event.preventDefault();
    show(link.getAttribute("href").slice(1));
  }
  const wanted = event.target.dataset.open;
  if (wanted) for (const row of document.querySelectorAll("#summary > .row")) row.open = row.matches(wanted);
});
addEventListener("beforeprint", () => resize({width: PRINT_WIDTH}));
addEventListener("afterprint", () => resize({width: null, autosize: true}));

if (parent !== window) {  // the upload page fits its frame to the report, and asks it to print
  new ResizeObserver(() => parent.postMessage({height: document.body.offsetHeight}, "*")).observe(document.body);
  addEventListener("message", event => event.source === parent && event.data === "print" && print());
}
drawWhatIsOpen();
