import { defineConfig } from 'vitest/config';

// The servers are Go programs, which otherwise spend much of the tests' time collecting garbage.
process.env.GOGC ??= '300';

const setupFiles = ['test/support/isolate.ts'];

const onRealServers = {
  setupFiles: [...setupFiles, 'test/support/clean-up.ts'],
  // A new process for each file would spend two seconds loading the client again.
  isolate: false,
  globalSetup: ['test/support/global-setup.ts'],
  // Only for a test that hangs. Each wait inside one has its own, much shorter, limit.
  testTimeout: 240_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 30_000, interval: 100 } },
};

export default defineConfig({
  test: {
    reporters: ['default', './test/support/reporter.ts'],
    // More than most machines have cores: the end-to-end files mostly wait.
    maxWorkers: 4,
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/unit/**/*.test.ts'],
          setupFiles,
          testTimeout: 60_000,
          isolate: false,
          unstubEnvs: true,
        },
      },
      { test: { name: 'e2e', include: ['test/e2e/**/*.test.ts'], ...onRealServers } },
      { test: { name: 'slow', include: ['test/slow/**/*.test.ts'], ...onRealServers } },
    ],
  },
});
