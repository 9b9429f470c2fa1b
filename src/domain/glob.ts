/**
 * `*` is any text and `?` any character. Libraries for paths would stop at the `/` and `:` of names such as
 * `arn:aws:eks:…:cluster/dev`. This takes time in proportion to the two lengths, whatever the pattern.
 */
export function matchesGlob(glob: string, text: string): boolean {
  let globAt = 0;
  let textAt = 0;
  /** The last `*` that was passed, and where in the text it ends so far. */
  let star: { at: number; end: number } | undefined;
  while (textAt < text.length) {
    if (glob[globAt] === '*') {
      star = { at: globAt, end: textAt };
      globAt++;
    } else if (glob[globAt] === '?' || glob[globAt] === text[textAt]) {
      globAt++;
      textAt++;
    } else if (star !== undefined) {
      star.end++;
      globAt = star.at + 1;
      textAt = star.end;
    } else {
      return false;
    }
  }
  return /^\**$/.test(glob.slice(globAt));
}

export function isGlob(text: string): boolean {
  return /[*?]/.test(text);
}
