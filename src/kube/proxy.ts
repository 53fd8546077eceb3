import { BlockList, isIP } from 'node:net';
import { canonicalHost } from '../core/addresses.js';

export type Environment = Record<string, string | undefined>;

/** Go sends nothing for these through a proxy. */
const LOOPBACK = ['127.0.0.0/8', '::1'];

function inSubnet(host: string, address: string, prefix: string | undefined): boolean {
  const [family, bits] = isIP(address) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const length = Number(prefix ?? bits);
  if (isIP(host) !== isIP(address) || !Number.isInteger(length) || length < 0 || length > bits) return false;
  const subnet = new BlockList();
  subnet.addSubnet(address, length, family);
  return subnet.check(host, family);
}

/** One entry of NO_PROXY: `*`, a subnet, or an address or a domain with an optional port. */
function exempts(entry: string, host: string, port: string): boolean {
  const [, name = entry, onlyPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  const [address = '', prefix] = name.split('/');
  const pattern = canonicalHost(address).replace(/^\*\./, '.');
  if (pattern === '' || onlyPort !== port) return false;
  if (isIP(pattern)) return inSubnet(host, pattern, prefix);
  // With a leading dot, it stands for the subdomains only.
  return (
    pattern === '*' ||
    (!isIP(host) && (pattern.startsWith('.') ? host : `.${host}`).endsWith(pattern.replace(/^\.?/, '.')))
  );
}

/** The proxy that kubectl would use. The libraries for this take no subnets in NO_PROXY, which clusters rely on. */
export function proxyFor(server: URL, env: Environment): string | undefined {
  const variable = (name: string): string | undefined => [env[name], env[name.toLowerCase()]].find(Boolean);
  const secure = server.protocol === 'https:';
  const name = secure ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = variable(name);
  const host = canonicalHost(server.hostname);
  const port = server.port || (secure ? '443' : '80');
  const exemptions = [...LOOPBACK, ...(variable('NO_PROXY') ?? '').split(',')];
  if (!proxy || host === 'localhost' || exemptions.some((entry) => exempts(entry.trim(), host, port))) return undefined;
  const url = proxy.includes('://') ? proxy : `http://${proxy}`;
  // The message leaves out the variable's value, which may hold a password.
  if (!URL.canParse(url)) throw new Error(`${name} is not a URL such as http://proxy.example:3128`);
  return url;
}
