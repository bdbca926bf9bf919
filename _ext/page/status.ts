// The status line beside the toolbar's buttons.

import { getElement } from "./dom";

export const READY_MESSAGE = "Ready. You can edit any cell.";

export function setStatus(...parts: (string | Node)[]): void {
  getElement("lab-status").replaceChildren(...parts);
}
