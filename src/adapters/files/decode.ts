import { isUtf8 } from 'node:buffer';

/** Text as it was saved or typed, with `\n` line ends and no byte order marks. */
export function decodeText(content: string | Buffer): string {
  // Without `stream`, some releases of Node read Windows-1252 as Latin-1, which has no en dash.
  const text =
    typeof content === 'string' ? content : new TextDecoder(encodingOf(content)).decode(content, { stream: true });
  if (text.includes('\0')) throw new Error('is not text in UTF-8 or UTF-16');
  // Files that were joined with `cat` have a mark at the start of each.
  return text.replace(/\r\r?\n|\r/g, '\n').replace(/^\ufeff+/gm, '');
}

/** The rule of YAML 1.2, and Windows' "ANSI" for what is not Unicode. Statistical detectors misread short files. */
function encodingOf(bytes: Buffer): string {
  const [first, second] = bytes;
  if (second === 0 || (first === 0xff && second === 0xfe)) return 'utf-16le';
  if (first === 0 || (first === 0xfe && second === 0xff)) return 'utf-16be';
  return isUtf8(bytes) ? 'utf-8' : 'windows-1252';
}
