const LAST = [59, 23, 31, 12, 6];

/** An expression of robfig/cron, which KEDA and kube-green use, as a policy writes it: without `?` and `5/15`. */
export function fromGoCron(text: string): string {
  return text
    .trim()
    .split(/\s+/)
    .map((field, index) => field.replaceAll('?', '*').replace(/(?<=^|,)(\d+)\//g, `$1-${LAST[index]}/`))
    .join(' ');
}
