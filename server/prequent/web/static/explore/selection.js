// The rows that are selected, which every plot shows and any plot can change.
import { sum } from "../lib/numbers.js";

export class Selection {
  mask = new Uint8Array(0);
  count = 0;
  /** In words, how the rows were chosen. Empty when nothing is selected. */
  description = "";
  /** What chose them: an alert, or brushes that stay on show. */
  source = null;
  /** Whether the next choice adds to the selection, as it does while Shift is held. */
  isAdding = false;
  rowNumbers = [];
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** Goes on to other rows. Those that were selected stay so. */
  carryTo(rowNumbers) {
    const kept = new Set(this.rowNumbers.filter((_, row) => this.mask[row]));
    this.rowNumbers = rowNumbers;
    this.#mark((row) => kept.has(rowNumbers[row]));
  }

  choose(isChosen, description, source = null) {
    const adds = this.isAdding && this.count > 0 && description !== "";
    const before = this.mask;
    this.#mark((row) => isChosen(row) || (adds && before[row]));
    this.description = adds ? `${this.description}, or ${description}` : description;
    this.source = adds ? null : source;
    this.#onChange();
  }

  clear() {
    this.choose(() => false, "");
  }

  /** The rows that are not selected, and those that are. */
  split() {
    return [0, 1].map((mark) => [...this.mask.keys()].filter((row) => this.mask[row] === mark));
  }

  /** How many rows, and how many selected ones, fall in each of `size` groups. */
  tally(size, groupOf) {
    const groups = Array.from({ length: size }, () => ({ all: 0, selected: 0 }));
    this.mask.forEach((isSelected, row) => {
      const group = groups[groupOf(row)];
      group.all += 1;
      group.selected += isSelected;
    });
    return groups;
  }

  #mark(isChosen) {
    this.mask = Uint8Array.from(this.rowNumbers, (_, row) => (isChosen(row) ? 1 : 0));
    this.count = sum(this.mask);
  }
}
