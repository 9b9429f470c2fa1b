// The entry `kubetide/workflows`, for a team's own bundle.
import * as workflows from './workflows/index.ts';

export * from './workflows/index.ts';

// `executeChild(resizeHpa, …)` takes the workflow's type from the function's name, and a wrapped function has none.
for (const [name, run] of Object.entries(workflows)) Object.defineProperty(run, 'name', { value: name });
