import { createReadStream } from 'node:fs';
import { KubetideError, messageOf } from '../../domain/errors.ts';

export const STANDARD_INPUT = '-';

const MAX_MEBIBYTES = 4;
const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: 'no such file or folder',
  ENOTDIR: 'no such file or folder',
  EACCES: 'permission denied',
  EISDIR: 'is a folder, not a file',
};

/** How messages name a path. */
export function nameOfFile(path: string): string {
  return path === STANDARD_INPUT ? '(standard input)' : path;
}

/** `InvalidInput` that names the file. */
export function unreadable(path: string, error: unknown): KubetideError {
  const code = error instanceof Error && 'code' in error ? String(error.code) : '';
  return new KubetideError('InvalidInput', `${nameOfFile(path)}: ${CAUSES[code] ?? messageOf(error)}`, {
    cause: error,
  });
}

/** A file, or standard input, with `\n` line ends and no byte order marks, in whichever encoding it was saved. */
export async function readText(path: string, prepare: (bytes: Buffer) => Buffer = (bytes) => bytes): Promise<string> {
  try {
    const text = decode(prepare(await readBytes(path)));
    if (text.includes('\0')) throw new Error('is not text in UTF-8 or UTF-16');
    // Files that were joined with `cat` have a mark at the start of each.
    return text.replace(/\r\r?\n|\r/g, '\n').replace(/^\ufeff+/gm, '');
  } catch (error) {
    throw unreadable(path, error);
  }
}

async function readBytes(path: string): Promise<Buffer> {
  const stream: AsyncIterable<Buffer> = path === STANDARD_INPUT ? process.stdin : createReadStream(path);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MAX_MEBIBYTES * 2 ** 20) throw new Error(`is larger than ${MAX_MEBIBYTES} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function decode(bytes: Buffer): string {
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || second === 0) return new TextDecoder('utf-16le').decode(bytes);
  if ((first === 0xfe && second === 0xff) || first === 0) return new TextDecoder('utf-16be').decode(bytes);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    // Windows' "ANSI". Without `stream`, some releases of Node read it as Latin-1, which has no en dash.
    return new TextDecoder('windows-1252').decode(bytes, { stream: true });
  }
}
