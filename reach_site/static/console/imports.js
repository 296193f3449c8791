// The import preview: filtering its rows, and ticking many at once.
{
  const form = document.getElementById("import");
  const all = document.getElementById("import-all");
  const filter = document.getElementById("import-filter");
  const boxes = [...form.querySelectorAll("input[name=chosen]")];
  const ticked = () => boxes.filter((box) => box.checked);
  // A tick on a vanished tool deletes it, so that is never done in bulk.
  const shown = () =>
    boxes.filter((box) => !box.closest("tr").hidden && box.dataset.state !== "vanished");

  const refresh = () => {
    all.checked = shown().length > 0 && shown().every((box) => box.checked);
    all.indeterminate = !all.checked && shown().some((box) => box.checked);
    document.getElementById("import-count").value = `${ticked().length} / ${boxes.length}`;
    document.getElementById("import-confirm").disabled = ticked().length === 0;
  };

  all.addEventListener("change", () => shown().forEach((box) => (box.checked = all.checked)));
  filter.addEventListener("input", () => {
    const words = filter.value.toLowerCase().split(/\s+/);
    for (const row of document.getElementById("import-rows").rows) {
      const text = row.textContent.toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
    refresh();
  });
  filter.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  form.addEventListener("change", refresh);
  form.addEventListener("formdata", ({ formData }) =>
    formData.set("chosen", ticked().map((box) => box.value).join(" ")),
  );
  refresh();
}
