// All cameras' pictures over one WebSocket. The next is asked for only when the last has been
// drawn, and only for a canvas that can be seen, so a slow or hidden page costs the server nothing.

const RETRY_MS = 1000;
const views = new Map(); // camera -> the canvas that shows it
const waiting = new Set();
const numbers = new Map();
const visible = new WeakSet();
let socket;

const sight = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) visible[isIntersecting ? "add" : "delete"](target);
  askAll();
}, { rootMargin: "100px" });

export function show(camera, canvas) {
  views.set(camera, canvas);
  numbers.delete(camera); // the latest picture will do, however old
  sight.observe(canvas);
  ask(camera);
}

export function forget(camera) {
  sight.unobserve(views.get(camera));
  views.delete(camera);
}

export function askAll() {
  for (const camera of views.keys()) ask(camera);
}

function ask(camera) {
  const canvas = views.get(camera);
  const covered = document.querySelector("dialog[open]") && !canvas?.closest("dialog[open]");
  if (!visible.has(canvas) || covered || document.hidden || waiting.has(camera)) return;
  if (socket?.readyState !== WebSocket.OPEN) return;
  waiting.add(camera);
  const size = Math.ceil(Math.max(canvas.clientWidth, canvas.clientHeight) * Math.min(devicePixelRatio, 2));
  socket.send(JSON.stringify({ camera, after: numbers.get(camera) ?? 0, size }));
}

async function draw({ data, target }) {
  const bytes = new Uint8Array(data);
  const end = bytes.indexOf(10);
  const { camera, number } = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  try {
    const picture = await createImageBitmap(new Blob([bytes.subarray(end + 1)]));
    const canvas = views.get(camera);
    if (canvas) {
      if (canvas.width !== picture.width || canvas.height !== picture.height) {
        Object.assign(canvas, { width: picture.width, height: picture.height });
        canvas.parentElement.style.setProperty("--aspect", picture.width / picture.height);
      }
      canvas.getContext("2d").drawImage(picture, 0, 0);
      canvas.dataset.frame = number;
    }
    picture.close();
  } finally {
    if (target === socket) {
      numbers.set(camera, number);
      waiting.delete(camera);
      requestAnimationFrame(() => ask(camera));
    }
  }
}

export function connect() {
  socket?.close();
  const own = new WebSocket(new URL("page/live", location.origin.replace(/^http/, "ws") + location.pathname));
  socket = own;
  waiting.clear();
  numbers.clear(); // a new server counts from the start
  own.binaryType = "arraybuffer";
  own.onopen = askAll;
  own.onmessage = draw;
  own.onclose = () => setTimeout(() => socket === own && connect(), RETRY_MS);
}

document.addEventListener("visibilitychange", askAll);
