// Gentle polling: one request at a time, none while the page is hidden, and fewer if they are slow.

const REST_PER_SECOND_OF_WORK = 10;
const LONGEST_REST_MS = 30_000;

/**
 * Run `task` now, and then every `seconds` until `signal` aborts. A failure goes to `onError`,
 * and polling goes on. Returns a function that runs the task again at once.
 */
export function poll(task, { seconds, signal, onError }) {
  let timer;
  let isRunning = false;
  let isWanted = false;

  async function run() {
    clearTimeout(timer);
    isWanted = isRunning;
    if (isRunning || signal.aborted || document.hidden) return;
    isRunning = true;
    const start = performance.now();
    try {
      await task();
    } catch (error) {
      if (!signal.aborted) onError(error);
    } finally {
      isRunning = false;
      const rest = Math.min(REST_PER_SECOND_OF_WORK * (performance.now() - start), LONGEST_REST_MS);
      timer = setTimeout(run, isWanted ? 0 : Math.max(1000 * seconds, rest));
    }
  }

  document.addEventListener("visibilitychange", run, { signal });
  run();
  return run;
}
