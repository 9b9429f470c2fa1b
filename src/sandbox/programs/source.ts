import type { ProgramName } from './catalog.ts';

/** What a source of programs works with. */
interface Installation {
  /** An empty folder, removed afterwards. */
  folder: string;
  report: (message: string) => void;
  /** Moves a finished program from `folder` into the cache. */
  keep: (name: ProgramName, path: string) => void;
}

/** Keeps those of the programs that it has for this machine, and leaves the rest to the next source. */
export type Source = (names: ProgramName[], installation: Installation) => Promise<void>;
