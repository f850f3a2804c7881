// Stored files. A workspace may have written them, so only plain pictures and clips get a type that a browser would show.
import { fetchBytes } from "./api.js";
import { diff } from "./diff.js";
import { box, h, icon, muted } from "./dom.js";
import { size } from "./format.js";
import { button, region } from "./ui.js";

const PICTURES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_SHOWN_DIFF = 200_000;
const DOWNLOAD_MS = 60_000;

/** @type {(name: string, content: BlobPart) => void} */
export function download(name, content) {
  const url = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), DOWNLOAD_MS);
}

/** @type {(file: StoredFile) => Promise<Blob>} */
const read = (file) => fetchBytes("file.get", { id: file.id });

/** @type {(file: StoredFile, signal: AbortSignal) => Promise<string>} */
async function addressOf(file, signal) {
  const url = URL.createObjectURL(new Blob([await read(file)], { type: file.type }));
  signal.addEventListener("abort", () => URL.revokeObjectURL(url));
  return url;
}

/** @type {(file: StoredFile, url: string) => Child} */
const picture = (file, url) =>
  h("a", { href: url, target: "_blank", class: "picture" }, h("img", { src: url, alt: file.name }));

/** @type {(file: StoredFile, url: string) => Child} */
const clip = (file, url) => box("picture", h("video", { src: url, controls: true, "aria-label": file.name }));

/** @type {(file: StoredFile, signal: AbortSignal) => Child} */
function show(file, signal) {
  if (PICTURES.includes(file.type)) return region(async () => picture(file, await addressOf(file, signal)));
  if (file.type === "video/mp4") return region(async () => clip(file, await addressOf(file, signal)));
  const save = async () => download(file.name, await read(file));
  const isDiff = /\.(diff|patch)$/.test(file.name) && file.size <= MAX_SHOWN_DIFF;
  return [
    button([icon("file"), file.name, muted(size(file.size))], save, "file"),
    isDiff && region(async () => diff(await (await read(file)).text())),
  ];
}

/** @type {(files: StoredFile[] | null, signal: AbortSignal) => Child} */
export function fileList(files, signal) {
  const shown = (files ?? []).map((file) => show(file, signal));
  return shown.length > 0 && box("files", shown);
}

/** One character for each byte, as `btoa` takes them. @param {File} file */
export const bytesOf = async (file) =>
  Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte)).join("");
