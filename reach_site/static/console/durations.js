// `units` comes from the server, translated: pairs of a size in milliseconds and a name.
export function duration(ms, units) {
  const [size, name] = units.find(([size]) => ms >= size) ?? units.at(-1);
  return `${Number((ms / size).toFixed(ms < 100 * size ? 1 : 0))} ${name}`;
}
