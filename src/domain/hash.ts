/** A short FNV-1a digest in base 36, to tell whether text changed. It is no defence against forgery. */
export function shortHash(text: string, length: number = 6): string {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return (hash >>> 0).toString(36).padStart(length, '0').slice(-length);
}
