// Finding a trace file, or a job's file, in the folders that are served.
"use strict";

let listedFolder = null;

function fileRow(name, detail, properties) {
  return element("a", {href: "#", title: name, ...properties},
    element("div.bar", element("span.name", name), element("span.muted", detail)));
}

const instead = (action) => (event) => {
  event.preventDefault();
  action();
};

const folderRow = (name, folder) => fileRow(name, "", {onclick: instead(() => listFiles(folder))});

function entryRow(folder, {name, is_folder: isFolder, bytes}) {
  const path = shortened(`${folder}/${name}`);
  // A zarr project is a folder, and one trace set.
  if (isFolder && !name.endsWith(".zarr")) return folderRow(`${name}/`, path);
  if (name.endsWith(".ini")) return fileRow(name, "submit", {onclick: instead(() => openSubmitDialog(path))});
  const row = fileRow(name, isFolder ? "" : byteSize(bytes), {href: linkTo({view: "traces", path})});
  markCurrent(row, path === place().get("path"));
  return row;
}

function listFiles(wanted = listedFolder ?? ".") {
  return attempt("files-error", async () => {
    const {folder, entries, left_out: leftOut} = await get("files", {folder: wanted});
    const isTop = servedFolders.includes(folder);
    const ways = isTop
      ? servedFolders.filter((other) => other !== folder).map((other) => folderRow(`${other}/`, other))
      : [folderRow("../", parentOf(folder))];
    const shown = entries.filter(({name}) => !name.endsWith(".journal")).sort((a, b) => b.is_folder - a.is_folder);
    listedFolder = folder;
    $("files-place").textContent =
      (folder === servedFolders[0] ? "" : shortened(folder)) + (leftOut ? ` ${grouped(leftOut)} more are not listed.` : "");
    $("file-list").replaceChildren(...ways, ...shown.map((entry) => entryRow(folder, entry)));
  });
}

$("files-refresh").onclick = () => listFiles();
