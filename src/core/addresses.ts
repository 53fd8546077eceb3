/** One spelling for each host: lower case, no final dot, and IPv6 in its shortest form without brackets. */
export function canonicalHost(host: string): string {
  const bare = host.trim().replace(/^\[|\]$/g, '');
  const literal = `http://[${bare}]`;
  if (bare.includes(':') && URL.canParse(literal)) return new URL(literal).hostname.slice(1, -1);
  return bare.toLowerCase().replace(/\.$/, '');
}

export function hostOfUrl(url: string): string | undefined {
  const host = URL.canParse(url) ? new URL(url).hostname : '';
  return host === '' ? undefined : canonicalHost(host);
}

export function isIpAddress(host: string): boolean {
  return host.includes(':') || /^\d+(\.\d+){3}$/.test(host);
}

/** Every machine has these, so they identify none. */
export function isEveryHostsAddress(host: string): boolean {
  return ['localhost', '127.0.0.1', '0.0.0.0', '::'].includes(host);
}

export function urlFor(scheme: string, host: string, port: number): string {
  return `${scheme}://${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/** Reads an ID as etcdctl prints it, in either case, with or without leading zeros. */
export function parseMemberId(text: string): string | undefined {
  const digits = /^(?:0x)?0*([0-9a-f]{1,16})$/i.exec(text.trim());
  return digits?.[1]?.toLowerCase();
}
