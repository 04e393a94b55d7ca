// The before and after pictures, and the divider between them.

const [frame, before, after, divider] = ["comparison", "before", "after", "divider"].map((id) =>
  document.getElementById(id),
);

let original; // The pixels before.
let exact; // The server's latest result, with its strength.
let anchor; // Its result nearest to strength 1, from which other strengths are drafted.

divider.addEventListener("input", () => frame.style.setProperty("--at", `${divider.value}%`));

// Drawing applies the picture's colour profile; this space keeps wide gamuts.
const context = (canvas) => canvas.getContext("2d", { colorSpace: "display-p3", willReadFrequently: true });

function paint(canvas, bitmap) {
  const { width, height } = bitmap;
  Object.assign(canvas, { width, height });
  context(canvas).drawImage(bitmap, 0, 0);
  return context(canvas).getImageData(0, 0, width, height);
}

export function hide() {
  frame.hidden = true;
  forgetResults();
}

export function forgetResults() {
  exact = anchor = undefined;
  frame.classList.add("waiting");
}

export function showOriginal(bitmap, actualSize) {
  forgetResults();
  original = paint(before, bitmap);
  frame.style.setProperty("--aspect", bitmap.width / bitmap.height);
  frame.style.setProperty("--widest", actualSize ? `${bitmap.width}px` : "");
  frame.hidden = false;
}

export function showResult(bitmap, strength) {
  exact = { strength, pixels: paint(after, bitmap) };
  if (strength && !(Math.abs(anchor?.strength - 1) < Math.abs(strength - 1))) anchor = exact;
  frame.classList.remove("waiting");
}

export const hasResult = () => Boolean(exact);
export const isExact = (strength) => exact?.strength === strength;

// Shows another strength at once. A draft differs from the true result only where that clips.
export function draft(strength) {
  if (isExact(strength)) return context(after).putImageData(exact.pixels, 0, 0);
  if (!anchor) return forgetResults();
  const mixed = context(after).createImageData(original);
  const [from, to, out, share] = [original.data, anchor.pixels.data, mixed.data, strength / anchor.strength];
  for (let i = 0; i < out.length; i++) out[i] = from[i] + share * (to[i] - from[i]);
  context(after).putImageData(mixed, 0, 0);
}
