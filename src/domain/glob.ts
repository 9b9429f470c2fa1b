/**
 * `*` is any text and `?` any character. Libraries for paths would stop at the `/` and `:` of names such as
 * `arn:aws:eks:…:cluster/dev`. This takes time in proportion to the two lengths, whatever the pattern.
 */
export function matchesGlob(glob: string, text: string): boolean {
  let [globAt, textAt, lastStar, resumeAt] = [0, 0, -1, 0];
  while (textAt < text.length) {
    if (glob[globAt] === '*') [lastStar, resumeAt, globAt] = [globAt, textAt, globAt + 1];
    else if (glob[globAt] === '?' || glob[globAt] === text[textAt]) [globAt, textAt] = [globAt + 1, textAt + 1];
    else if (lastStar >= 0) [globAt, textAt, resumeAt] = [lastStar + 1, resumeAt + 1, resumeAt + 1];
    else return false;
  }
  return /^\**$/.test(glob.slice(globAt));
}

export function isGlob(text: string): boolean {
  return /[*?]/.test(text);
}
