import { createReadStream } from 'node:fs';
import { getStreamAsBuffer, MaxBufferError } from 'get-stream';
import { decodeText } from './decode.ts';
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

/** Reads a file, or standard input, and gives its bytes to `parse`. Whatever fails names the file. */
export async function readFileWith<T>(path: string, parse: (bytes: Buffer) => T): Promise<T> {
  try {
    const stream = path === STANDARD_INPUT ? process.stdin : createReadStream(path);
    return parse(await getStreamAsBuffer(stream, { maxBuffer: MAX_MEBIBYTES * 2 ** 20 }));
  } catch (error) {
    throw unreadable(path, error instanceof MaxBufferError ? `is larger than ${MAX_MEBIBYTES} MiB` : error);
  }
}

export function readText(path: string): Promise<string> {
  return readFileWith(path, decodeText);
}
