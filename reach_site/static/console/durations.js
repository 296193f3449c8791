// `units` comes from the server, translated: pairs of a size in milliseconds and a name.
export function duration(ms, units) {
  const [size, name] = units.find(([size]) => ms >= size) ?? units.at(-1);
  return `${Number((ms / size).toFixed(ms < 100 * size ? 1 : 0))} ${name}`;
}

// A moment of a trace. After a long wait, moments that are close together must still differ.
export function moment(ms, units) {
  if (ms < 60000) return duration(ms, units);
  const clock = new Date(ms).toISOString().slice(11, 21);
  const days = Math.floor(ms / units[0][0]);
  return days ? `${days} ${units[0][1]} ${clock.slice(0, 8)}` : clock.replace(/^(00:)?0?/, "");
}
