// Corrects a point's parts on its reference picture.

const FIELDS = ["asset", "phase", "type", "group"];

function shape(name, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return made;
}

async function edit(form) {
  const address = `/api/point?${form.dataset.point}`;
  const [picture, drawing, table, status, edges] = ["img", "svg", "tbody", "[role=status]", "#edges"].map((each) => form.querySelector(each));
  const edgeFields = [...edges.querySelectorAll("input")];
  let parts, version, chosen, drag;
  let unsaved = false;

  function tell(text, bad = false) {
    status.textContent = text;
    status.className = text && (bad ? "notice bad" : "notice");
  }

  function changed() {
    unsaved = true;
    tell("");
    draw();
  }

  function draw() {
    const unit = picture.naturalWidth / 100;
    const area = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
    // Small boxes lie on top, so that each can be caught.
    const shapes = parts.toSorted((a, b) => area(b) - area(a)).map((part) => {
      const [x0, y0, x1, y1] = part.box;
      const group = shape("g", { class: part === chosen ? "chosen" : "", "data-part": parts.indexOf(part) });
      const label = shape("text", { x: x0, y: Math.max(y0 - unit, 3 * unit) });
      label.style.fontSize = `${2.6 * unit}px`;
      label.textContent = `${parts.indexOf(part) + 1} ${part.phase ?? ""}`;
      group.append(shape("rect", { x: x0, y: y0, width: Math.max(x1 - x0, 0), height: Math.max(y1 - y0, 0) }), shape("circle", { cx: x1, cy: y1, r: unit }), label);
      return group;
    });
    drawing.replaceChildren(...shapes);
    parts.forEach((part, at) => table.rows[at].classList.toggle("chosen", part === chosen));
    edges.disabled = !chosen;
    edgeFields.forEach((field, at) => field !== document.activeElement && (field.value = chosen?.box[at] ?? ""));
  }

  function list() {
    const rows = parts.map((part, at) => {
      const row = document.querySelector("template").content.firstElementChild.cloneNode(true);
      row.cells[0].textContent = at + 1;
      for (const name of FIELDS) row.querySelector(`[name=${name}]`).value = part[name] ?? "";
      row.addEventListener("input", ({ target }) => ((part[target.name] = target.value), changed()));
      row.addEventListener("focusin", () => ((chosen = part), draw()));
      row.querySelector("[name=remove]").addEventListener("click", () => {
        [parts, chosen] = [parts.filter((each) => each !== part), undefined];
        list();
        changed();
      });
      return row;
    });
    table.replaceChildren(...rows);
  }

  function take(point) {
    version = point.version;
    parts = point.parts.map((part, was) => ({ was, box: part.box, ...Object.fromEntries(FIELDS.map((name) => [name, part[name]])) }));
    [chosen, unsaved] = [undefined, false];
    list();
    draw();
  }

  drawing.addEventListener("pointerdown", (event) => {
    chosen = parts[event.target.closest("g")?.dataset.part];
    drag = chosen && { x: event.clientX, y: event.clientY, box: [...chosen.box], corner: event.target.tagName === "circle" };
    if (drag) drawing.setPointerCapture(event.pointerId);
    document.activeElement.blur();
    draw();
  });
  drawing.addEventListener("pointermove", (event) => {
    if (!drag) return;
    const scale = picture.naturalWidth / picture.clientWidth;
    const shift = [event.clientX - drag.x, event.clientY - drag.y].map((pixels) => Math.round(pixels * scale));
    chosen.box = drag.box.map((edge, at) => (!drag.corner ? edge + shift[at % 2] : at < 2 ? edge : Math.max(edge + shift[at % 2], drag.box[at - 2] + 2)));
    changed();
  });
  for (const name of ["pointerup", "pointercancel"]) drawing.addEventListener(name, () => (drag = undefined));
  edgeFields.forEach((field, at) => field.addEventListener("input", () => ((chosen.box[at] = field.valueAsNumber || 0), changed())));
  form.elements.add.addEventListener("click", () => {
    const box = [0.45, 0.45, 0.55, 0.55].map((share, at) => Math.round(share * (at % 2 ? picture.naturalHeight : picture.naturalWidth)));
    parts.push({ asset: "", type: chosen?.type ?? document.querySelector("template").content.querySelector("option").value, box });
    list();
    changed();
    table.lastElementChild.querySelector("input").focus();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      const answer = await fetch(address, { method: "PUT", headers: { "content-type": "application/json" }, body: JSON.stringify({ version, parts }) });
      const content = await answer.json();
      if (!answer.ok) throw new Error(content.detail);
      take(content);
      tell("Saved.");
    } catch (error) {
      tell(`Not saved: ${error.message}`, true);
    }
  });
  window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

  try {
    await picture.decode();
  } catch {
    return tell((await (await fetch(picture.src)).json()).detail, true);
  }
  drawing.setAttribute("viewBox", `0 0 ${picture.naturalWidth} ${picture.naturalHeight}`);
  take(await (await fetch(address)).json());
}

document.querySelectorAll("#teaching").forEach(edit);
