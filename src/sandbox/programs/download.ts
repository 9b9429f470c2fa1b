import { createHash } from 'node:crypto';
import { chmodSync, createReadStream, createWriteStream, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { KubetideError, messageOf } from '../../domain/errors.ts';
import { releaseOf } from './catalog.ts';
import type { Source } from './source.ts';
import { runTool } from './tools.ts';

/** The makers' releases. Nothing is unpacked or kept before it matches the checksum published beside it. */
export const fromMakers: Source = async (names, { folder, report, keep }) => {
  for (const name of names) {
    const release = releaseOf(name);
    const [url, checksumsUrl] = [viaMirror(release.url), viaMirror(release.checksumsUrl)];
    const file = posix.basename(url);
    report(`Downloading ${name} from ${new URL(url).host}`);

    const expected = checksumOf(file, readFileSync(await download(checksumsUrl, folder), 'utf8'));
    if (expected === undefined) throw new KubetideError('Unavailable', `${checksumsUrl} has no checksum for ${file}`);
    const actual = await sha256(await download(url, folder));
    if (actual !== expected) {
      throw new KubetideError('Unavailable', `${url} has the SHA-256 checksum ${actual}, but should have ${expected}`);
    }

    if (release.member !== undefined) await runTool('tar', ['-xzf', file], { cwd: folder });
    const program = join(folder, release.member ?? file);
    chmodSync(program, 0o755);
    keep(name, program);
  }
};

/** A mirror holds `https://HOST/PATH` at `MIRROR/HOST/PATH`. */
function viaMirror(url: string): string {
  const mirror = process.env.KUBETIDE_SANDBOX_MIRROR?.trim().replace(/\/+$/, '');
  if (!mirror) return url;
  if (!/^https?:\/\//i.test(mirror) || !URL.canParse(mirror)) {
    throw new KubetideError('InvalidInput', 'KUBETIDE_SANDBOX_MIRROR must be an http or https URL');
  }
  return `${mirror}/${url.slice('https://'.length)}`;
}

async function download(url: string, folder: string): Promise<string> {
  const path = join(folder, posix.basename(url));
  try {
    const response = await fetch(url);
    if (!response.ok || response.body === null) throw new Error(`the server answered ${response.status}`);
    await pipeline(response.body, createWriteStream(path));
    return path;
  } catch (cause) {
    // fetch says only "fetch failed", and keeps the reason in its cause.
    const reason = messageOf(cause instanceof Error ? (cause.cause ?? cause) : cause);
    throw new KubetideError('Unavailable', `could not download ${url}: ${reason}`, { cause });
  }
}

function checksumOf(file: string, published: string): string | undefined {
  const lines = [...published.matchAll(/^([\da-f]{64})(?:[ \t]+\*?(\S+))?[ \t]*$/gim)];
  return lines.find(([, , listed = file]) => posix.basename(listed) === file)?.[1]?.toLowerCase();
}

async function sha256(path: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(path), hash);
  return hash.digest('hex');
}
