// Gentle polling: one request at a time, none while the page is hidden, and fewer if they are slow.

const REST_PER_SECOND_OF_WORK = 10;
const LONGEST_REST_MS = 30_000;

/**
 * Run `task` now, and then every `seconds` until `signal` aborts. A failure goes to `onError`,
 * and polling goes on. Gives `now()`, which runs the task again at once, and `soon()`, which
 * first lets the server rest from the last run.
 */
export function poll(task, { seconds, signal, onError }) {
  let timer;
  let isRunning = false;
  let wanted = null;
  let restedAt = 0;

  function runAt(time) {
    clearTimeout(timer);
    timer = setTimeout(now, time - performance.now());
  }

  function soon() {
    if (isRunning) wanted ??= soon;
    else runAt(restedAt);
  }

  async function now() {
    clearTimeout(timer);
    wanted = isRunning ? now : null;
    if (isRunning || signal.aborted || document.hidden) return;
    isRunning = true;
    const start = performance.now();
    try {
      await task();
    } catch (error) {
      if (!signal.aborted) onError(error);
    } finally {
      isRunning = false;
      const end = performance.now();
      restedAt = end + Math.min(REST_PER_SECOND_OF_WORK * (end - start), LONGEST_REST_MS);
      runAt(Math.max(end + 1000 * seconds, restedAt));
      wanted?.();
    }
  }

  document.addEventListener("visibilitychange", now, { signal });
  now();
  return { now, soon };
}
