// A notice as the body of a request.
import { markdownText, printable, truncate } from '../text.ts';
import type { Notice, NoticeObject } from './notice.ts';

/** What is the same in each try of one delivery, so that a receiver can tell a repeat. */
export interface Envelope {
  id: string;
  /** When it happened, in ISO form. */
  time: string;
  install: string;
  /** The owner's page in the Temporal UI. */
  link?: string;
}

/** Slack takes 3,000 characters in a block, and escapes can make a line five times as long. */
const SLACK = { lines: 10, lineLength: 550 };

/** A CloudEvent 1.0 in structured mode. */
export function cloudEventOf({ type, omitted = 0, ...notice }: Notice, { id, time, install, link }: Envelope): object {
  return {
    specversion: '1.0',
    id,
    time,
    source: `/kubetide/${encodeURIComponent(install)}`,
    type: `dev.kubetide.${type}`,
    subject: notice.owner,
    datacontenttype: 'application/json',
    data: { ...notice, total: notice.objects.length + omitted, link },
  };
}

/**
 * Slack shows the blocks, in which only the link is markup. Mattermost and others show `text`, in which whatever a
 * user wrote is in a code span.
 */
export function slackMessageOf(notice: Notice, { link }: Envelope): object {
  const { owner, cluster, summary, objects, omitted = 0, by, reason, approvedBy, command } = notice;
  const more = omitted + Math.max(0, objects.length - SLACK.lines);
  const title = `${owner}${cluster === undefined ? '' : ` in ${cluster}`}: ${summary}`;
  const rows = [...objects.slice(0, SLACK.lines).map(describeObject), ...(more > 0 ? [`and ${more} more`] : [])];
  const facts = [
    by && `Who: ${by}`,
    approvedBy && `Approved by: ${approvedBy}`,
    reason && `Why: ${reason}`,
    `To act: ${command}`,
  ];
  const lines = [title, ...rows, ...facts].flatMap((line) => (line ? truncate(printable(line), SLACK.lineLength) : []));
  const anchor = link && `<${escaped(link).replaceAll('|', '%7C')}|Open it in Temporal>`;
  return {
    text: [...lines.map((line) => escaped(markdownText(line))), ...(anchor ? [anchor] : [])].join('\n'),
    blocks: [
      ...lines.map((line) => ({ type: 'section', text: { type: 'plain_text', text: escaped(line), emoji: false } })),
      ...(anchor ? [{ type: 'section', text: { type: 'mrkdwn', text: anchor, verbatim: true } }] : []),
    ],
    unfurl_links: false,
    unfurl_media: false,
  };
}

function describeObject({ namespace, kind, name, message }: NoticeObject): string {
  const what = [[kind, name].filter(Boolean).join('/'), namespace].filter(Boolean).join(' in ');
  return `• ${what && `${what}: `}${message}`;
}

/** These three are all that Slack reads as mentions and links. */
function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
