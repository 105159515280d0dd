// Requests of which only the latest counts, so that a slow reply never overwrites a newer one.

/** Gives `isBusy` and `run(ask, onAnswer, onError)`. `ask` takes a signal, which the next run aborts. */
export function createLatest(signal) {
  let current = null;
  async function run(ask, onAnswer, onError) {
    current?.abort();
    const thisRun = (current = new AbortController());
    const stop = AbortSignal.any([signal, thisRun.signal]);
    const finish = await ask(stop).then((answer) => () => onAnswer(answer), (error) => () => onError(error));
    if (stop.aborted) return;
    current = null;
    finish();
  }
  return { run, get isBusy() { return current !== null; } };
}
