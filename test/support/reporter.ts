import type { Reporter, TestModule } from 'vitest/node';

/** Ends a run with one plain line. A file or suite that breaks outside its tests counts as a failure. */
export default class TotalsReporter implements Reporter {
  onTestRunEnd(modules: readonly TestModule[], unhandledErrors: readonly unknown[]) {
    const count = (state: 'passed' | 'failed') => modules.flatMap((file) => [...file.children.allTests(state)]).length;
    const broken = modules
      .flatMap((file) => [file, ...file.children.allSuites()])
      .filter((suite) => suite.errors().length > 0);
    console.log(`${count('passed')} passed, ${count('failed') + broken.length + unhandledErrors.length} failed`);
  }
}
