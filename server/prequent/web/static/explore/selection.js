// The rows that are selected, which every plot shows and any plot can change.
import { sum } from "../lib/numbers.js";
import { matcherOf } from "./conditions.js";

export class Selection {
  /** As in conditions.js. */
  clauses = [];
  rowNumbers = [];
  mask = new Uint8Array(0);
  count = 0;
  /** The rows that the selected ones are drawn against: all of them, or those before an alert's. */
  baseMask = new Uint8Array(0);
  baseCount = 0;
  /** What the plots call the two. */
  names = { base: "all", selected: "selected" };
  /** Whether the next choice adds to the selection, as it does while Shift is held. */
  isAdding = false;
  #onChoose;

  constructor(onChoose) {
    this.#onChoose = onChoose;
  }

  /** Ask for the rows that meet all of these conditions, or for none. `take` follows. */
  choose(...conditions) {
    this.#onChoose(conditions.length ? [...(this.isAdding ? this.clauses : []), conditions] : []);
  }

  /** `earlier` are the clauses of the rows to compare with, if not all. */
  take({ rowNumbers, columns }, clauses, earlier = null) {
    const maskOf = (isIn) => Uint8Array.from(rowNumbers, (_, row) => (isIn(row) ? 1 : 0));
    [this.rowNumbers, this.clauses] = [rowNumbers, clauses];
    this.mask = maskOf(matcherOf(clauses, columns));
    this.baseMask = maskOf(earlier ? matcherOf(earlier, columns) : () => true);
    [this.count, this.baseCount] = [sum(this.mask), sum(this.baseMask)];
    this.names = earlier ? { base: "earlier", selected: "changed" } : { base: "all", selected: "selected" };
  }

  /** The rows on show that are not selected, and those that are. */
  split() {
    const rows = [...this.mask.keys()];
    return [rows.filter((row) => this.baseMask[row] && !this.mask[row]), rows.filter((row) => this.mask[row])];
  }

  /** For each of `size` groups: its rows on show, its `base` rows and its `selected` ones. */
  tally(size, groupOf) {
    const groups = Array.from({ length: size }, () => ({ shown: 0, base: 0, selected: 0 }));
    this.mask.forEach((isSelected, row) => {
      const group = groups[groupOf(row)];
      group.shown += isSelected | this.baseMask[row];
      group.base += this.baseMask[row];
      group.selected += isSelected;
    });
    return groups;
  }
}
