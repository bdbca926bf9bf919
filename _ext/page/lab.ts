// What the build tells the script about the lab on this page.

export interface CellData {
  id: string;
  /** 0 for the opening. */
  section: number;
  source: string;
}

export interface Lab {
  name: string;
  cells: CellData[];
  worker: string;
  boot: string;
  present: string[];
}
