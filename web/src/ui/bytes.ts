const units = ["B", "kB", "MB", "GB", "TB"];

export function formatBytes(bytes: number) {
  const power = Math.floor(Math.log10(Math.max(bytes, 1)) / 3);
  return `${(bytes / 1000 ** power).toFixed(power && 1)} ${units[power]}`;
}
