import type { Command } from '@commander-js/extra-typings';

export interface CommandEntry {
  name: string;
  group: string;
  summary: string;
  /** `define` adds the command's arguments, flags, examples and action. */
  load: () => Promise<{ define: (command: Command) => void }>;
}

export const COMMANDS: readonly CommandEntry[] = [
  {
    name: 'plan',
    group: 'Policies',
    summary: 'Show what policies will do in the coming week',
    load: () => import('./commands/plan.ts'),
  },
  {
    name: 'agents',
    group: 'Other systems',
    summary: 'Keep one pod running for each instance of an agent',
    load: () => import('./commands/agents.ts'),
  },
  {
    name: 'schedules',
    group: 'Other systems',
    summary: "Run Zalando's ScalingSchedule resources",
    load: () => import('./commands/schedules.ts'),
  },
  {
    name: 'autoscaler',
    group: 'Other systems',
    summary: 'Scale BCS applications and Kubernetes workloads on metrics',
    load: () => import('./commands/autoscaler/index.ts'),
  },
  { name: 'worker', group: 'Running kubetide', summary: 'Run a worker', load: () => import('./commands/worker.ts') },
];
