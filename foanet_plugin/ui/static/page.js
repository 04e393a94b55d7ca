// Joins the controls to the server. Every change cancels what was asked before it, so a late reply
// is never shown or saved.

import * as comparison from "./comparison.js";
import * as detail from "./detail.js";

const page = Object.fromEntries([...document.querySelectorAll("[id]")].map((node) => [node.id, node]));
const SETTLE_MS = 200;
const loading = fetch("settings").then((reply) => reply.json());

let settings;
let photo; // Its name and file; its bytes and size once they are read.
let viewed; // Whether the comparison holds this photo's chosen part.
let strength;
let previewing = new AbortController();
let downloading; // The controller of a download in progress.
let activity = ""; // What the preview waits for.
let notice = "";

function render() {
  const busy = downloading ? "Making the full-size file…" : activity;
  const about = photo?.width ? `${photo.name}, ${photo.width}×${photo.height}. ${notice}` : "";
  page.status.textContent = busy || about;
  page.controls.ariaBusy = Boolean(busy);
  page.download.disabled = !comparison.hasResult();
  page.welcome.hidden = !page.comparison.hidden;
  page.summary.textContent = settings.models[page.model.value];
}

async function send(route, query, signal) {
  const address = `${route}?${new URLSearchParams({ name: photo.name, ...query })}`;
  const reply = await fetch(address, { method: "POST", body: photo.bytes, signal }).catch(() => {
    throw new Error("foanet ui does not answer. Start it again, and drop the photo once more.");
  });
  if (reply.status === 500) throw new Error(`${photo.name} could not be restored. The terminal has the reason.`);
  if (!reply.ok) throw new Error(await reply.text());
  return { blob: await reply.blob(), headers: reply.headers };
}

async function preview(query, signal) {
  const { blob, headers } = await send("preview", { ...query, ...(detail.box && { box: detail.box }) }, signal);
  const bitmap = await createImageBitmap(blob);
  signal.throwIfAborted();
  return { bitmap, width: +headers.get("Photo-Width"), height: +headers.get("Photo-Height") };
}

// A copy, so that what is downloaded is what was shown even if the file changes.
async function read(file) {
  if (file.size > settings.maxUpload) {
    throw new Error(`${file.name} is above the limit of ${settings.maxUpload / 1e9} GB. Use foanet restore for it.`);
  }
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`Cannot open ${file.name}. Drop one photo; foanet restore takes folders.`);
  });
  return new Blob([bytes]);
}

async function bringUpToDate(signal) {
  const current = photo;
  if (!viewed) {
    activity = `Reading ${current.name}…`;
    render();
    current.bytes ??= await read(current.file);
    signal.throwIfAborted();
    const { bitmap, width, height } = await preview({}, signal);
    if (!current.width) detail.offer(bitmap, width, height);
    Object.assign(current, { width, height });
    comparison.showOriginal(bitmap, Boolean(detail.box));
    viewed = true;
  }
  if (comparison.isExact(strength)) return;
  activity = `Restoring with ${page.model.value}…`;
  render();
  if (comparison.hasResult()) await new Promise((done) => setTimeout(done, SETTLE_MS));
  const { bitmap } = await preview({ model: page.model.value, strength }, signal);
  comparison.showResult(bitmap, strength);
}

async function update() {
  previewing.abort();
  const { signal } = (previewing = new AbortController());
  notice = downloading ? "The download was cancelled, as the picture changed." : "";
  downloading?.abort();
  downloading = undefined;
  if (photo) {
    page.error.textContent = "";
    try {
      await bringUpToDate(signal);
    } catch (error) {
      if (signal.aborted) return;
      page.error.textContent = error.message;
      comparison.forgetResults();
      if (!photo.width) photo = undefined;
    }
  }
  activity = "";
  render();
}

async function open(file) {
  if (!file) return;
  await loading;
  photo = { file, name: file.name };
  viewed = false;
  comparison.hide();
  detail.hide();
  update();
}

function setStrength(value) {
  if (value === strength) return;
  strength = page.strength.value = value;
  comparison.draft(value);
  update();
}

async function download() {
  if (downloading) return;
  const { signal } = (downloading = new AbortController());
  page.error.textContent = "";
  render();
  try {
    const { blob, headers } = await send("download", { model: page.model.value, strength }, signal);
    signal.throwIfAborted();
    const [name, lost] = ["Photo-Name", "Photo-Lost"].map((key) => decodeURIComponent(headers.get(key)));
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    notice = `Downloaded ${name}. ${lost && `Not carried over: ${lost}.`}`;
  } catch (error) {
    if (signal.aborted) return;
    page.error.textContent = error.message;
  }
  downloading = undefined;
  render();
}

addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  const [file] = event.dataTransfer.files;
  if (file) open(file);
  else page.error.textContent = "That was not a file. Save the picture first, or copy it and paste it here.";
});
addEventListener("paste", (event) => open(event.clipboardData.files[0]));
for (const opener of [page.choose, page.welcome]) opener.addEventListener("click", () => page.file.click());
page.file.addEventListener("change", () => {
  open(page.file.files[0]);
  page.file.value = ""; // Or the same file could not be chosen twice.
});

settings = await loading;
page.model.append(...Object.keys(settings.models).map((name) => new Option(name, name)));
page.model.value = settings.model;
page.strength.max = page.amount.max = settings.maxStrength;
page.strength.value = page.amount.value = strength = settings.strength;
page.limit.textContent = `One file of up to ${settings.maxUpload / 1e9} GB, in any image format that foanet restore reads`;
render();

page.controls.addEventListener("submit", (event) => event.preventDefault());
page.download.addEventListener("click", download);
page.model.addEventListener("change", () => {
  comparison.forgetResults();
  update();
});
page.strength.addEventListener("input", () => setStrength(+(page.amount.value = page.strength.value)));
page.amount.addEventListener("input", () => {
  const typed = page.amount.valueAsNumber;
  if (!Number.isNaN(typed)) setStrength(Math.max(0, Math.min(typed, settings.maxStrength)));
});
page.amount.addEventListener("change", () => (page.amount.value = strength));
detail.onMove(() => {
  viewed = false;
  update();
});
