// What the page has to ask before a file can go in. Each resolves to null if it is cancelled.

import { confirmed } from "./dialogs.js";
import { h } from "./dom.js";

const SAMPLE_BYTES = 60;

// Python's name for each, the browser's, and what it is used for.
const ENCODINGS = [
  ["cp1252", "windows-1252", "Western European"],
  ["cp1250", "windows-1250", "Central European"],
  ["iso8859-2", "iso-8859-2", "Central European, ISO"],
  ["cp1257", "windows-1257", "Baltic"],
  ["cp1254", "windows-1254", "Turkish"],
  ["cp1258", "windows-1258", "Vietnamese"],
  ["cp1251", "windows-1251", "Cyrillic"],
  ["koi8-u", "koi8-u", "Cyrillic, KOI8"],
  ["cp866", "ibm866", "Cyrillic, DOS"],
  ["cp1253", "windows-1253", "Greek"],
  ["cp1255", "windows-1255", "Hebrew"],
  ["cp1256", "windows-1256", "Arabic"],
  ["cp874", "windows-874", "Thai"],
  ["gb18030", "gb18030", "Simplified Chinese"],
  ["big5hkscs", "big5", "Traditional Chinese"],
  ["cp932", "shift_jis", "Japanese"],
  ["euc_jp", "euc-jp", "Japanese, EUC"],
  ["cp949", "euc-kr", "Korean"],
  ["mac-roman", "macintosh", "Western European, Mac"],
];

async function enter(title, label, control) {
  const field = h("label.field", {}, label, control);
  return (await confirmed(title, field, "Add")) ? control.value : null;
}

/** `options` are pairs of a value and its label. The first is chosen at the start. */
function choose(title, label, options) {
  const option = ([value, text]) => h("option", { value }, text);
  return enter(title, label, h("select", {}, options.map(option)));
}

export const askKind = ({ name }) =>
  choose(`What is in ${name}?`, "Add it as", [
    ["questions", "Questions, one in each row"],
    ["material", "Material to teach from"],
  ]);

export const askIfExists = ({ name }) =>
  choose(`The topic has another ${name}`, "What should happen?", [
    ["keep_both", "Keep both"],
    ["replace", "Replace it, and erase its text"],
  ]);

export const askPassword = ({ name }, wasWrong) =>
  enter(
    `${name} is locked`,
    wasWrong ? "That password is wrong. Try again" : "Password",
    h("input", { type: "password", required: true, maxlength: 1024, autocomplete: "off" }),
  );

/** Shows the same words of the file in each encoding, since few people know theirs by name. */
export async function askEncoding(file, wasWrong) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const first = bytes.findIndex((byte) => byte > 127);
  const line = bytes.lastIndexOf(10, first) + 1;
  const start = Math.max(line, first - SAMPLE_BYTES / 4);
  const readings = ENCODINGS.map(([encoding, label, use]) => {
    const sample = bytes.subarray(start, start + SAMPLE_BYTES);
    const [words] = new TextDecoder(label).decode(sample, { stream: true }).split(/[\r\n]/);
    return [encoding, `${words} (${use})`];
  });
  const question = `${wasWrong ? "That does not fit the whole file. " : ""}Which reads right?`;
  return choose(`The letters of ${file.name} can be read in several ways`, question, readings);
}
