export type Entries = Record<string, unknown>;

/** Sets what lies at a path below a value, or with undefined deletes it. */
export type OnChange = (path: string[], value: unknown) => void;

export const isEntries = (value: unknown): value is Entries =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const asEntries = (value: unknown): Entries => (isEntries(value) ? value : {});

/** A list of one may be written as its item. */
export const asList = (value: unknown): unknown[] => (value == null ? [] : Array.isArray(value) ? value : [value]);

export const asText = (value: unknown) =>
  value == null ? "" : typeof value === "object" ? JSON.stringify(value) : String(value);

/** Returns a copy with the change made. */
export function setIn<T>(root: T, [key, ...rest]: string[], value: unknown): T {
  if (key === undefined) return value as T;
  const inner = asEntries(root)[key];
  if (inner === undefined && value === undefined) return root;
  const copy = { ...asEntries(root), [key]: setIn(inner, rest, value) };
  if (copy[key] === undefined) delete copy[key];
  return copy as T;
}

export const renameKey = (entries: Entries, from: string | undefined, to: string) =>
  Object.fromEntries(Object.entries(entries).map(([key, value]) => [key === from ? to : key, value]));

/** Returns the name if it is free, or else one with a number. */
export function freeName(name: string, taken: (name: string) => boolean) {
  const stem = name.replace(/_\d+$/, "");
  let free = name;
  for (let n = 2; taken(free); n++) free = `${stem}_${n}`;
  return free;
}
