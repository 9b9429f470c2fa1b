import * as z from 'zod';

/** Who asked, and why. Both are the caller's word, and are shown as plain text. */
export interface Attribution {
  by?: string;
  reason?: string;
}

export const attributionFields = {
  by: z.string().trim().max(200).optional(),
  reason: z.string().trim().max(500).optional(),
};

/** Who sent a message and why, and when it came. */
export interface DatedAttribution extends Attribution {
  at: string;
}
