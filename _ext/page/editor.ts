// A cell's code editor.

import {
  defaultKeymap,
  history,
  historyKeymap,
  isolateHistory,
} from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import {
  bracketMatching,
  indentOnInput,
  indentUnit,
  syntaxHighlighting,
} from "@codemirror/language";
import { EditorView, keymap } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

export class Editor {
  private view: EditorView;

  constructor(
    parent: HTMLElement,
    source: string,
    label: string,
    on: { run(): void; change(): void },
  ) {
    const runCell = () => {
      on.run();
      return true;
    };
    this.view = new EditorView({
      parent,
      doc: source,
      extensions: [
        // Tab is left to move the focus; Ctrl+] and Ctrl+[ indent.
        keymap.of([
          { key: "Shift-Enter", run: runCell },
          { key: "Mod-Enter", run: runCell },
          ...defaultKeymap,
          ...historyKeymap,
        ]),
        history(),
        pythonLanguage,
        indentUnit.of("    "),
        indentOnInput(),
        bracketMatching(),
        syntaxHighlighting(classHighlighter),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": label }),
        EditorView.updateListener.of((update) => update.docChanged && on.change()),
      ],
    });
    // The site's shortcuts, such as "/" for search, do not know that this is an editor.
    this.view.dom.addEventListener("keydown", (event) => event.stopPropagation());
  }

  get source(): string {
    return this.view.state.doc.toString();
  }

  /** Replace the text in one step that can be undone. */
  set source(insert: string) {
    if (insert === this.source) return;
    this.view.dispatch({
      changes: { from: 0, to: this.view.state.doc.length, insert },
      annotations: isolateHistory.of("full"),
    });
  }
}
