// "Actual size": which part of the photo is shown, and the small map that moves it.

const [panel, zoom, map, stage] = ["detail", "zoom", "map", "stage"].map((id) => document.getElementById(id));
const [thumbnail, marker] = map.children;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

let size; // The photo's width and height.
export let box; // The left, top, width and height of the part shown, unless all of it is.

export function hide() {
  panel.hidden = map.hidden = true;
  zoom.checked = false;
  box = undefined;
}

export function offer(bitmap, width, height) {
  size = [width, height];
  Object.assign(thumbnail, { width: bitmap.width, height: bitmap.height });
  thumbnail.getContext("2d").drawImage(bitmap, 0, 0);
  panel.hidden = false;
}

// The centre is in fractions of the photo.
function moveTo(centre) {
  const extent = [stage.clientWidth, stage.clientHeight].map((room, i) => Math.min(room, size[i]));
  const corner = size.map((side, i) => Math.max(0, Math.min(side - extent[i], centre[i] * side - extent[i] / 2)));
  box = [...corner.map(Math.round), ...extent];
  ["left", "top", "width", "height"].forEach((name, i) => (marker.style[name] = `${(100 * box[i]) / size[i % 2]}%`));
}

export function onMove(moved) {
  zoom.addEventListener("change", () => {
    map.hidden = !zoom.checked;
    if (zoom.checked) moveTo([0.5, 0.5]);
    else box = undefined;
    moved();
  });
  map.addEventListener("click", (event) => {
    if (!event.detail) return; // Enter and Space point nowhere.
    const { x, y, width, height } = map.getBoundingClientRect();
    moveTo([(event.clientX - x) / width, (event.clientY - y) / height]);
    moved();
  });
  map.addEventListener("keydown", (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    moveTo(ARROWS[event.key].map((step, i) => (box[i] + (box[i + 2] * (1 + step)) / 2) / size[i]));
    moved();
  });
}
