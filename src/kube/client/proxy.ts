// The proxy variables as kubectl reads them. Node's proxy packages know no address ranges in NO_PROXY, which is how
// most clusters exempt their API server.
import { BlockList, isIP } from 'node:net';

const ALWAYS_DIRECT = ['localhost', '127.0.0.0/8', '::1'];

/** The proxy through which `server` is reached, if any. */
export function proxyFromEnv(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const read = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const isSecure = server.protocol === 'https:';
  const proxy = read(isSecure ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  const host = server.hostname.replace(/^\[|]$/g, '');
  const port = server.port || (isSecure ? '443' : '80');
  const exempt = [...ALWAYS_DIRECT, ...read('NO_PROXY').toLowerCase().split(',')];
  if (proxy === '' || exempt.some((entry) => covers(entry.trim(), host, port))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

/** An entry is `*`, an address, a range, `domain` with its subdomains, or `.domain` for those alone; perhaps with a port. */
function covers(entry: string, host: string, port: string): boolean {
  const [, name = entry, onlyPort = port] = /^\[(.+)](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (name === '' || onlyPort !== port) return false;
  if (name === '*') return true;
  if (isIP(host)) return isInRange(host, name);
  return host === name || host.endsWith(`.${name.replace(/^\*?\./, '')}`);
}

function isInRange(host: string, range: string): boolean {
  const [family, width] = isIP(host) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const [, address = '', bits = width] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  if (isIP(address) !== isIP(host) || Number(bits) > width) return false;
  const list = new BlockList();
  list.addSubnet(address, Number(bits), family);
  return list.check(host, family);
}
