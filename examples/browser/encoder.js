// The encoder "lines", written from the descriptions in model.json.

export const PLANES = 12;

/** A position's input, as rows x columns x planes numbers from the mover's side. */
export function encode(rules, position) {
  const { cells, mover, stones } = position;
  const planes = new Float32Array(cells.length * PLANES);
  cells.forEach((stone, cell) => {
    const [at, row] = [cell * PLANES, Math.floor(cell / rules.columns)];
    planes[at] = stone === mover;
    planes[at + 1] = stone === -mover;
    planes[at + 8] = stone === 0;
    planes[at + 9] = cell === rules.landing(position, cell % rules.columns);
    planes[at + 10] = row % 2 === stones % 2;
    planes[at + 11] = stones % 2 === 0;
  });
  for (const line of rules.lines) {
    const empty = line.filter((cell) => !cells[cell]);
    [mover, -mover].forEach((player, side) => {
      if (line.some((cell) => cells[cell] === -player)) return; // it is not open for this side
      for (const cell of empty) {
        const at = cell * PLANES + side;
        if (empty.length === 1) planes[at + 2] = 1;
        else if (empty.length === 2) planes[at + 4] += 1 / 2;
        else planes[at + 6] += 1 / 4;
      }
    });
  }
  return planes;
}

/** Which of the logits belongs to a move. */
export function slot(rules, position, column) {
  return rules.landing(position, column);
}
