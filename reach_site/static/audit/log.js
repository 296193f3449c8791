// One request searches for a bounded time. Until the page is full, go on from where it stopped.
const rows = document.getElementById("records");
const nextPage = () => document.querySelector("#paging [rel=next]");

while (nextPage() && rows.children.length < Number(rows.dataset.pageSize)) {
  const response = await fetch(nextPage().href, { redirect: "manual" });
  if (!response.ok) break;
  const older = new DOMParser().parseFromString(await response.text(), "text/html");
  rows.append(...older.getElementById("records").children);
  document.getElementById("paging").replaceWith(older.getElementById("paging"));
  document.getElementById("nothing").hidden = Boolean(rows.children.length || nextPage());
}
