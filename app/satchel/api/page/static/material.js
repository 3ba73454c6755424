// The course panel's material: the files that the tutor teaches from.

import { api, path } from "./api.js";
import { reloadCourse } from "./course.js";
import { confirmed } from "./dialogs.js";
import { $, button, count, fill, h, iconButton, plainButton } from "./dom.js";
import { reloadListing, showListing } from "./listing.js";
import { state, watch } from "./state.js";
import { pickFiles, readingNote } from "./uploads.js";

const SHOWN_SOURCES = 6;

async function remove(topic, source) {
  const loss = `“${source}” is erased from the topic on every device.`;
  if (!(await confirmed("Remove this source?", loss, "Remove"))) return;
  await api.call("DELETE", path`topics/${topic}/sources/${source}`);
  await reloadCourse();
  await reloadListing();
}

function sourceRow({ name, chunks }) {
  const { topic } = state.course;
  return h(
    "li.source",
    {},
    h("span", { title: name }, name),
    h("small", {}, count(chunks, "passage")),
    !topic.teacher &&
      iconButton("bin", `Remove ${name}`, () => remove(topic.name, name), { "data-key": name }),
  );
}

const showAll = () =>
  showListing("Material", {
    load: () => state.course.topic?.sources ?? [],
    textOf: ({ name }) => name,
    row: sourceRow,
  });

function showMaterial() {
  const topic = state.course?.topic;
  const sources = topic?.sources ?? [];
  fill(
    $("material"),
    h("h2", {}, "Material"),
    h("ul", {}, sources.slice(0, SHOWN_SOURCES).map(sourceRow)),
    sources.length > SHOWN_SOURCES && plainButton(`All ${count(sources.length, "file")}`, showAll),
    readingNote("material"),
    !topic?.teacher &&
      h(
        "div.buttons",
        {},
        button("Add files", () => pickFiles("material")),
      ),
  );
}

export const startMaterial = () => watch(["course", "reading"], showMaterial);
