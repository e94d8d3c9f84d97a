// @ts-check
// What the latest lists of visits held when they were left, so that Back returns to the same place in a long one.

const MOST = 6;
const memories = new Map();

// Gives that of the list with this name and these filters, if the user is `returning`. It keeps `latest()` when the view is left.
export function listMemory(name, filters, returning, signal, latest) {
  const keyOf = (shown) => JSON.stringify([name, shown]);
  signal.addEventListener("abort", () => {
    const key = keyOf(latest().filters);
    memories.delete(key);
    memories.set(key, latest());
    if (memories.size > MOST) memories.delete(memories.keys().next().value);
  });
  return (returning && memories.get(keyOf(filters))) || null;
}
