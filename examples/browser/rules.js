// Connect Four. A position never changes: a move gives a new one.
// Cells are numbered row * columns + column, with row 0 at the bottom, as model.json has them.

export class Rules {
  /** Takes the `parameters` of model.json. */
  constructor({ rows, columns, x_in_row: length }) {
    Object.assign(this, { rows, columns, length, lines: [] });
    for (const [up, right] of [[0, 1], [1, 0], [1, 1], [1, -1]]) {
      for (let row = 0; row + up * (length - 1) < rows; row++) {
        for (let column = 0; column < columns; column++) {
          const end = column + right * (length - 1);
          if (end < 0 || end >= columns) continue;
          const cell = (_, i) => (row + i * up) * columns + column + i * right;
          this.lines.push(Array.from({ length }, cell));
        }
      }
    }
  }

  /** A cell holds 1 for the first player, -1 for the second, or 0. `mover` is 1 or -1. */
  start() {
    const cells = new Int8Array(this.rows * this.columns);
    return { cells, mover: 1, stones: 0, last: -1, won: null };
  }

  /** The cell where a stone lands in that column, or -1 if it is full. */
  landing({ cells }, column) {
    for (let cell = column; cell < cells.length; cell += this.columns) {
      if (!cells[cell]) return cell;
    }
    return -1;
  }

  /** The columns that can be played. There are none once the game is over. */
  moves(position) {
    const all = Array.from({ length: this.columns }, (_, column) => column);
    return position.won ? [] : all.filter((column) => this.landing(position, column) >= 0);
  }

  /** `won` is the line that the move completes, if any. */
  play(position, column) {
    const { mover, stones } = position;
    const [cells, last] = [position.cells.slice(), this.landing(position, column)];
    cells[last] = mover;
    const won = this.lines.find((line) => line.every((cell) => cells[cell] === mover)) ?? null;
    return { cells, mover: -mover, stones: stones + 1, last, won };
  }
}
