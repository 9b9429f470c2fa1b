/** Aborted by the first Ctrl-C or SIGTERM. A second one ends the process at once. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  let firstAt = 0;
  const onSignal = (): void => {
    // npm passes on a Ctrl-C that the terminal has already delivered.
    if (stop.signal.aborted && Date.now() - firstAt > 500) process.exit(130);
    firstAt ||= Date.now();
    stop.abort();
  };
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, onSignal);
  return stop.signal;
}
