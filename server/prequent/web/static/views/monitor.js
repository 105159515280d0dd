// The Monitor tab: keeps the board up to date, and reads the model only when it has moved on.
import { h } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { showProblem } from "../components/parts.js";
import { createBoard } from "../monitor/board.js";
import { liveSource } from "../monitor/live.js";

// New rows are noticed by the page's own poll. This one is for others' acknowledgements.
const POLL_SECONDS = 10;

export function mount(root, context) {
  const { signal } = context;
  const source = liveSource(context);
  const board = createBoard({ source, signal });
  const problem = h("div", { hidden: true });
  board.element.hidden = true;
  root.append(h("div", { class: "stack" }, problem, board.element));
  let last = {};

  async function read() {
    const { model } = context;
    const isSame = last.model?.rows === model.rows && last.model.version === model.version;
    const [incidents, monitors, history, versions] = await Promise.all([
      source.incidents(), isSame ? last.monitors : source.monitors(), isSame ? last.history : source.history(), source.versions(model),
    ]);
    [problem.hidden, board.element.hidden] = [true, false];
    await board.update((last = { model, incidents, monitors, history, versions }));
  }

  // The page itself says that a model has gone.
  const onError = (error) => error.code !== "not_found" && showProblem(problem, error);

  board.select(context.params);
  const polling = poll(read, { seconds: POLL_SECONDS, signal, onError });
  context.onModel(polling.soon);
  context.onParams(board.select);
}
