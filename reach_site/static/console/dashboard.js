// Draws the dashboard's two charts with the Chart.js that the admin's theme ships.
import { duration } from "./durations.js";

const source = document.getElementById("charts");
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--c-${name}`);

function draw(data, id, type, format, style) {
  const stacked = type === "bar";
  const ticks = { color: colour("muted"), font: { family: "Inter, sans-serif", size: 11 } };
  Chart.getChart(id)?.destroy();
  new Chart(id, {
    type,
    data: {
      labels: data.labels,
      datasets: data[id].map(([label, tone, values]) => ({
        label,
        data: values,
        backgroundColor: colour(tone),
        borderColor: colour(tone),
        ...style,
      })),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      plugins: {
        legend: { display: false },
        tooltip: {
          filter: (item) => item.raw !== null,
          callbacks: { label: (item) => `${item.dataset.label}: ${format(item.raw)}` },
        },
      },
      scales: {
        x: {
          stacked,
          grid: { display: false },
          border: { color: colour("line") },
          ticks: { ...ticks, maxRotation: 0, maxTicksLimit: 8 },
        },
        y: {
          stacked,
          beginAtZero: true,
          grid: { color: colour("line") },
          border: { display: false },
          ticks: { ...ticks, precision: 0, maxTicksLimit: 5, callback: format },
        },
      },
    },
  });
}

function drawAll() {
  const data = JSON.parse(source.textContent);
  draw(data, "calls", "bar", (count) => count.toLocaleString(), { borderRadius: 2 });
  draw(data, "latency", "line", (ms) => duration(ms, data.units), {
    borderWidth: 2,
    pointRadius: 1.5,
    cubicInterpolationMode: "monotone",
  });
}

if (source) {
  document.fonts.ready.then(drawAll);
  // The theme is a class on the root, and a canvas does not follow it by itself.
  new MutationObserver(drawAll).observe(document.documentElement, { attributeFilter: ["class"] });
}
