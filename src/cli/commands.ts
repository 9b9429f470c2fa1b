import type { Command } from '@commander-js/extra-typings';

export interface CommandEntry {
  name: string;
  group: string;
  summary: string;
  /** `define` adds the command's arguments, flags, examples and action. */
  load: () => Promise<{ define: (command: Command) => void }>;
}

export const COMMANDS: readonly CommandEntry[] = [];
