/** A source's URL in the parts that a form has. They are plain text, not escaped. */
export interface Parts {
  scheme: string;
  user: string;
  password: string;
  /** Host and path or, for a kind without a host, all that follows the colon. */
  address: string;
  options: Record<string, string>;
}

export function split(url: string, hasHost: boolean): Parts {
  const [, scheme = "", rest = "", query] = /^([^:]*):([^?]*)\??(.*)$/s.exec(url) ?? [];
  const [, user = "", password = "", address = rest] =
    (hasHost && /^\/\/(?:([^:@/]*):?([^@/]*)@)?(.*)$/s.exec(rest)) || [];
  return {
    scheme,
    user: decodeURIComponent(user),
    password: decodeURIComponent(password),
    address,
    options: Object.fromEntries(new URLSearchParams(query)),
  };
}

export function join({ scheme, user, password, address, options }: Parts, hasHost: boolean) {
  const login = user || password ? `${encodeURIComponent(user)}${password && ":"}${encodeURIComponent(password)}@` : "";
  const query = new URLSearchParams(options).toString();
  return `${scheme}:${hasHost ? `//${login}` : ""}${address}${query && "?"}${query}`;
}
