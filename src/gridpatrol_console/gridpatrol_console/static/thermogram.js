// Paints a thermogram from its temperatures, and reads them out under the pointer.

async function show(viewer) {
  const [picture, bar] = viewer.querySelectorAll("canvas");
  const [low, high, palette, whole] = ["low", "high", "palette", "whole"].map((name) => viewer.querySelector(`[name=${name}]`));
  const readout = viewer.querySelector("output");
  const [answer, palettes] = await Promise.all([fetch(viewer.dataset.source), fetch("/api/palettes").then((each) => each.json())]);
  if (!answer.ok) {
    readout.value = "The temperatures are no longer kept";
    return;
  }
  const celsius = new Float32Array(await answer.arrayBuffer());
  picture.width = Number(answer.headers.get("x-width"));
  picture.height = celsius.length / picture.width;
  [low.value, high.value] = answer.headers.get("x-range").split(",");
  palette.append(...Object.keys(palettes).map((name) => new Option(name.replace("_", " "), name)));

  function paint(canvas, level) {
    const colours = palettes[palette.value].match(/../g).map((pair) => parseInt(pair, 16));
    const image = new ImageData(canvas.width, canvas.height);
    for (let at = 0; at < canvas.width * canvas.height; at++) {
      const place = 3 * Math.min(Math.max(Math.round(level(at)), 0), 255);
      if (Number.isNaN(place)) continue;
      for (let channel = 0; channel < 3; channel++) image.data[4 * at + channel] = colours[place + channel];
      image.data[4 * at + 3] = 255;
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
  }

  function repaint() {
    const [from, span] = [low.valueAsNumber, high.valueAsNumber - low.valueAsNumber];
    if (!(span > 0)) return;
    paint(picture, (at) => (255 * (celsius[at] - from)) / span);
    paint(bar, (at) => at);
  }

  function readOut(event) {
    const x = Math.min(Math.floor((event.offsetX / picture.clientWidth) * picture.width), picture.width - 1);
    const y = Math.min(Math.floor((event.offsetY / picture.clientHeight) * picture.height), picture.height - 1);
    const value = celsius[Math.max(y, 0) * picture.width + Math.max(x, 0)];
    readout.value = Number.isFinite(value) ? `${value.toFixed(1)} °C` : "No reading";
  }

  viewer.addEventListener("input", repaint);
  whole.addEventListener("click", () => {
    const known = celsius.filter(Number.isFinite);
    low.value = Math.floor(known.reduce((a, b) => Math.min(a, b)));
    high.value = Math.ceil(known.reduce((a, b) => Math.max(a, b)));
    repaint();
  });
  for (const name of ["pointermove", "pointerdown"]) picture.addEventListener(name, readOut);
  const [x0, y0, x1, y1] = viewer.dataset.box.split(",").map((edge, at) => (100 * edge) / (at % 2 ? picture.height : picture.width));
  Object.assign(viewer.querySelector(".box").style, { left: `${x0}%`, top: `${y0}%`, width: `${x1 - x0}%`, height: `${y1 - y0}%` });
  repaint();
}

document.querySelectorAll("#thermogram").forEach(show);
