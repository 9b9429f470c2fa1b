import { truncate } from './text.ts';

const URL = String.raw`[a-z][a-z0-9+.-]{0,15}://[^\s"']+`;
const IPV4 = String.raw`\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?`;
const IPV6 = String.raw`\[[0-9a-f]*:[0-9a-f:.]+\](?::\d+)?`;
const HOST_AND_PORT = String.raw`\b[a-z][-a-z0-9.]*:\d{2,5}\b(?!:)`;
const LOOKED_UP = String.raw`(?<=(?:lookup|ENOTFOUND|EAI_AGAIN) )[-a-z0-9.]+`;
const ADDRESS = new RegExp([URL, IPV4, IPV6, HOST_AND_PORT, LOOKED_UP].join('|'), 'gi');

/** Another system's words, fit for a history: short, and without the addresses that they may name. */
export function redact(message: string, length: number = 240): string {
  return truncate(message.slice(0, 2000).replace(ADDRESS, '(address)'), length);
}
