// Read and write Colab's form lines, such as `n = 3  # @param {type:"integer"}`.

const STRING = String.raw`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`;
const LITERAL = String.raw`${STRING}|-?[\d_.]+(?:e[-+]?\d+)?|True|False|None`;
const LINE = new RegExp(String.raw`^(\w+)( *= *)(${LITERAL})( *# *@param\b.*)`, "gm");
const CHOICES = new RegExp(String.raw`@param *\[((?:${STRING}|[^\]"'])*)\]`);
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", b: "\b", f: "\f" };

export interface Parameter {
  name: string;
  /** The value, as Python code. */
  literal: string;
  annotation: string;
}

export function parseParameters(source: string): Parameter[] {
  const lines = [...source.matchAll(LINE)];
  return lines.map(([, name = "", , literal = "", annotation = ""]) => {
    return { name, literal, annotation };
  });
}

export function replaceLiteral(source: string, index: number, literal: string): string {
  let count = 0;
  return source.replace(LINE, (line, name, equals, _, annotation) =>
    count++ === index ? name + equals + literal + annotation : line,
  );
}

/** The code that remains when the values of the form are left out. */
export function stripLiterals(source: string): string {
  return source.replace(LINE, "$1$2$4");
}

/**
 * Copy into `current` the values that `edited` changed in `original`, by name.
 * Return undefined unless that keeps the whole edit.
 */
export function migrateLiterals(
  original: string,
  edited: string,
  current: string,
): string | undefined {
  if (stripLiterals(original) !== stripLiterals(edited)) return;
  const [defaults, targets] = [parseParameters(original), parseParameters(current)];
  let migrated = current;
  for (const [index, { name, literal, annotation }] of parseParameters(
    edited,
  ).entries()) {
    if (literal === defaults[index]?.literal) continue;
    const target = targets.findIndex(
      (other) => other.name === name && other.annotation === annotation,
    );
    if (target < 0) return;
    migrated = replaceLiteral(migrated, target, literal);
  }
  return migrated;
}

export function getOption({ annotation }: Parameter, name: string): string | undefined {
  const options = annotation.replace(CHOICES, "");
  return options.match(`\\b${name}["']? *: *["']?([-+\\w.]+)`)?.[1];
}

/** The literals that a dropdown offers. */
export function getChoices(parameter: Parameter): string[] {
  const list = parameter.annotation.match(CHOICES)?.[1] ?? "";
  const literals = list.match(new RegExp(LITERAL, "g")) ?? [];
  return getOption(parameter, "type") === "raw" ? literals.map(toText) : literals;
}

/** Every escape that JSON writes means the same in Python. */
export const toLiteral = (text: string) => JSON.stringify(text);

export function toText(literal: string): string {
  if (!/^["']/.test(literal)) return literal;
  const sequence = /\\(?:([\\"'nrtbf])|u([\da-fA-F]{4})|x([\da-fA-F]{2}))/g;
  return literal.slice(1, -1).replace(sequence, (_, letter, long, short) => {
    if (letter) return ESCAPES[letter] ?? letter;
    return String.fromCharCode(Number.parseInt(long ?? short, 16));
  });
}
